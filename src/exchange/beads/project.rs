//! A project's `.beads` folder, and whether its JSONL can be trusted.
//!
//! `bd` now keeps issues in a Dolt database, and writes the JSONL only if it is told to. The file
//! of a project that moved to Dolt often stays as it was on that day.

use camino::{Utf8Path, Utf8PathBuf};

use crate::error::{Code, Error};
use crate::exchange::fields::Fields;
use crate::exchange::record::parse;
use crate::exchange::utf8;
use crate::input::read_file;
use crate::model::limits;

const FOLDER: &str = ".beads";
const HINT_EXPORT: &str = "in that project, `bd export` prints the current issues: \
    import them with `bd export | git board import -`";

/// The JSONL in a project or in its `.beads` folder.
pub fn find(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let names = [".beads/issues.jsonl", ".beads/beads.jsonl", "issues.jsonl"];
    names.map(|name| folder.join(name)).into_iter().find(|file| file.is_file())
}

fn is_beads_folder(folder: &Utf8Path) -> bool {
    // Joining makes `.` of an empty path.
    folder.ends_with(FOLDER) && folder.is_dir()
        || dunce::canonicalize(folder.join(".")).is_ok_and(|real| real.ends_with(FOLDER))
}

/// What to say if `folder`, in which [`find`] found nothing, belongs to a beads project.
pub fn missing_export(folder: &Utf8Path) -> Option<Error> {
    let beads =
        [folder.join(FOLDER), folder.to_owned()].into_iter().find(|it| is_beads_folder(it))?;
    let message = format!("{beads} has no issues.jsonl; beads keeps its issues in a database");
    Some(Error::new(Code::InvalidInput, message).hint(HINT_EXPORT))
}

/// What to say if `file` is only a copy of a database.
pub fn stale_export(file: &Utf8Path) -> Option<Error> {
    let folder = file.parent().filter(|folder| is_beads_folder(folder))?;
    // A clone has only the metadata. A `redirect` names the folder in which the database is.
    let has_database =
        ["embeddeddolt", "dolt", "redirect"].iter().any(|it| folder.join(it).exists());
    let message =
        format!("{file} may be out of date: beads keeps this project's issues in a database");
    (has_database || names_dolt(&folder.join("metadata.json")))
        .then(|| Error::new(Code::InvalidInput, message).hint(HINT_EXPORT))
}

/// Metadata that is there and cannot be read may name it too.
fn names_dolt(metadata: &Utf8Path) -> bool {
    let read = || {
        let bytes = read_file(metadata.as_std_path(), "file", limits::RECORD).ok()?;
        parse::<Fields>(&utf8(&bytes)).ok()
    };
    let Some(mut fields) = read() else { return metadata.exists() };
    let is_dolt = |name: &&str| fields.word(name).is_ok_and(|it| it.as_deref() == Some("dolt"));
    ["backend", "database"].iter().any(is_dolt) || fields.has("doltmode")
}
