//! A Backlog.md folder: one Markdown file with YAML front matter for each task.

mod config;
mod front;
mod sections;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use config::Config;
pub use config::ROOT_FILE;

use super::fields::{is_any_word, is_word};
use super::item::{Comment, LinkKind, SourceItem, SourceState};
use super::{ImportFormat, Input, Parsed, utf8, waiting};
use crate::error::{Code, Context, Error, Result};
use crate::input::read_file;

const MAX_FILE_BYTES: usize = 4_000_000;
const HINT_FOLDER: &str = "give the folder that has the tasks";
/// The folders of tasks. Archiving is how Backlog.md deletes one.
const FOLDERS: [&str; 5] = ["completed", "tasks", "drafts", "archive/tasks", "archive/drafts"];

/// The backlog folder that `path` is or contains.
pub fn find(path: &Path) -> Result<Option<PathBuf>> {
    if let Some(named) = Config::at_top(path)?.and_then(|config| config.folder()) {
        return Ok(Some(named));
    }
    // Backlog.md names its files `task-1 - Title.md`.
    let is_task = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().contains(" - "))
    };
    let is_backlog = |root: &PathBuf| {
        // In a folder that is named for Backlog.md, any Markdown file is enough.
        let is_named = root != path;
        let has_tasks = |folder: &&str| {
            let files = files(&root.join(folder)).unwrap_or_default();
            files.iter().any(|file| is_named || is_task(file))
        };
        FOLDERS.iter().any(has_tasks)
            || (config::file_in(root).is_some() && root.join("tasks").is_dir())
    };
    let folders = config::DEFAULT_FOLDERS.iter().map(|name| path.join(name));
    Ok(folders.chain([path.to_owned()]).find(is_backlog))
}

/// What to say if `project`, in which [`find`] found nothing, has Backlog.md's settings.
pub fn missing_folder(project: &Path) -> Option<Error> {
    let config = Some(project.join(ROOT_FILE)).filter(|file| file.is_file())?;
    let message =
        format!("{} has no `backlog_directory`, and `backlog` has no tasks", config.display());
    Some(Error::new(Code::InvalidInput, message).hint(HINT_FOLDER))
}

/// A folder's Markdown files but its readme, in the order of the numbers in their names.
fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let list =
        || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut files = list().cannot(format_args!("read {}", folder.display()))?;
    let name =
        |file: &PathBuf| file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    files.retain(|file| name(file).ends_with(".md") && name(file) != "readme.md");
    files.sort_by_cached_key(|file| {
        (number(name(file).split(' ').next().unwrap_or_default()), file.clone())
    });
    Ok(files)
}

/// The numbers of an id such as `TASK-007.2`.
fn number(id: &str) -> Vec<u64> {
    let dotted = id.rsplit('-').next().unwrap_or(id);
    dotted.split('.').map_while(|part| part.trim().parse().ok()).collect()
}

pub fn read(root: &Path) -> Result<Input> {
    if !root.is_dir() {
        let message = format!("{ROOT_FILE} names {}, which is not a folder", root.display());
        return Err(Error::new(Code::InvalidInput, message).hint(HINT_FOLDER));
    }
    let columns = Config::of_folder(root)?.map(|config| config.columns()).transpose()?;
    let columns = columns.unwrap_or_default();
    let mut input = Input::new(ImportFormat::Backlog);
    for folder in FOLDERS {
        for file in files(&root.join(folder))? {
            let place = format!("{folder}/{}", file.file_name().unwrap_or_default().display());
            let read_task = || {
                let bytes =
                    read_file(&file, "file", MAX_FILE_BYTES).map_err(|error| error.message)?;
                let bytes = utf8(&bytes);
                let text = str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text")?;
                task(text, folder, &columns)
            };
            let is_archived = folder.starts_with("archive");
            input.add(place, if is_archived { Ok(None) } else { read_task().map(Some) });
        }
    }
    follow_renames(&mut input.items);
    waiting::hold_blocked(&mut input.items);
    Ok(input)
}

/// Points links at renamed tasks. When a project changes the prefix or padding of its ids, its
/// links keep the old form, so `TASK-7` must find `BACK-007`.
fn follow_renames(items: &mut [SourceItem]) {
    let is_draft = |key: &str| key.to_lowercase().starts_with("draft");
    let keys: HashMap<_, _> = items
        .iter()
        .map(|item| ((is_draft(&item.key), number(&item.key)), item.key.clone()))
        .collect();
    let exact: HashSet<_> = items.iter().map(|item| item.key.clone()).collect();
    for (_, target) in items.iter_mut().flat_map(|item| &mut item.links) {
        let numbers = number(target);
        if !numbers.is_empty()
            && !exact.contains(target)
            && let Some(key) = keys.get(&(is_draft(target), numbers))
        {
            target.clone_from(key);
        }
    }
}

fn task(text: &str, folder: &str, columns: &[String]) -> Parsed<SourceItem> {
    let text = text.replace("\r\n", "\n");
    let (mut fields, body) = front::split(&text)?;
    let mut item = SourceItem {
        key: fields.required("id")?.to_uppercase(),
        author: fields.text("reporter")?.map(|name| name.trim_start_matches('@').to_owned()),
        created: fields.time("createddate")?,
        updated: fields.time("updateddate")?,
        ..SourceItem::default()
    };
    item.draft.title = fields.required("title")?;
    item.draft.labels = fields.texts("labels")?;
    item.draft.priority = fields.priority()?;
    item.draft.due = fields.time("duedate")?;
    for (name, link) in [("dependencies", LinkKind::After), ("parenttaskid", LinkKind::Parent)] {
        item.links.extend(fields.texts(name)?.into_iter().map(|key| (link, key.to_uppercase())));
    }
    sections::read(body, &mut item)?;
    let status = fields.word("status")?.unwrap_or_default();
    let closed = ["done", "closed", "completed", "wontdo", "wontfix", "cancelled", "canceled"];
    // Where no column is called Done, the last is the finished one.
    let done = columns.iter().position(|column| is_word(column, "done"));
    let finished = done.or(columns.len().checked_sub(1));
    let column = columns.iter().position(|column| *column == status);
    let is_closed = is_any_word(&status, &closed) || column.is_some() && column == finished;
    // A column after Done may be Released as well as Icebox. Neither is work to hand out.
    let is_set_aside = column > finished || is_any_word(&status, &["draft", "deferred"]);
    if is_closed || folder == "completed" {
        item.state = SourceState::Closed(Comment { text: status, ..Comment::default() });
    } else if folder == "drafts" {
        item.state = SourceState::Held("draft".into());
    } else if !is_any_word(&status, &["", "todo"]) {
        if is_set_aside {
            item.state = SourceState::Held(status.clone());
        }
        item.keep("status", status);
    }
    fields.keep_in(&mut item.draft.extra);
    Ok(item)
}
