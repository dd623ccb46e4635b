//! Writing an object that the repository already has.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rstest::rstest;

use crate::support::{Repo, repo};

fn readme_object(repo: &Repo) -> PathBuf {
    let id = repo.git("rev-parse HEAD:README");
    repo.path.join(".git/objects").join(&id[..2]).join(&id[2..])
}

fn write_blob(repo: &Repo, content: &[u8]) -> String {
    let files = BTreeMap::from([("file".into(), content.to_vec())]);
    let tree = git_board::git::Repo::at(&repo.path).unwrap().write_files(&files).unwrap();
    repo.run(&format!("git cat-file blob {tree}:file")).ok().stdout
}

#[rstest]
fn an_object_that_exists_is_kept_and_gets_a_new_time(repo: Repo) {
    let object = readme_object(&repo);
    let last_year = SystemTime::now() - Duration::from_secs(365 * 86_400);
    File::open(&object).unwrap().set_modified(last_year).unwrap();
    let before = object.metadata().unwrap();
    write_blob(&repo, b"A project\n");
    let after = object.metadata().unwrap();
    assert_eq!(after.ino(), before.ino());
    assert!(after.mtime() > before.mtime());
}

#[rstest]
fn an_empty_file_is_no_object(repo: Repo) {
    let object = readme_object(&repo);
    fs::remove_file(&object).unwrap();
    fs::write(&object, "").unwrap();
    assert_eq!(write_blob(&repo, b"A project\n"), "A project\n");
    assert!(object.metadata().unwrap().permissions().readonly());
    repo.git("fsck");
}

#[rstest]
fn git_reads_what_does_not_compress(repo: Repo, #[values(0, 1, 4096, 300_000)] length: usize) {
    let mut content = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut content);
    assert_eq!(write_blob(&repo, &content), String::from_utf8_lossy(&content));
}
