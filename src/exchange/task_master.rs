//! The `tasks.json` of task-master.
//!
//! ```json
//! {"master": {"tasks": [{"id": 2, "title": "…", "dependencies": [1], "subtasks": [{"id": 1, …}]}]}}
//! ```
//!
//! Each top-level key is a tag: a list of tasks with ids of its own. Older files have no tags, and
//! `tasks` at the top.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Map, Value};

use super::fields::{Fields, is_any_word, is_word, marks_confidential};
use super::item::{Comment, LinkKind, SourceItem, SourceState};
use super::{ImportFormat, Input, Parsed, waiting};
use crate::error::Result;

/// The tag whose tasks keep their bare ids, as do those of a file without tags.
const MAIN_TAG: &str = "master";

/// The file in a project, in its `.taskmaster` folder, or in the `tasks` folder of either.
pub fn find(folder: &Utf8Path) -> Option<Utf8PathBuf> {
    let names = [".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"];
    names.map(|name| folder.join(name)).into_iter().find(|file| file.is_file())
}

/// One list of tasks.
pub struct Tag {
    name: String,
    /// The path to the list in the JSON, such as `master.tasks`.
    place: String,
    tasks: Value,
}

/// The tags of a document. There are none if it is of another format.
pub fn tags(document: Map<String, Value>) -> Vec<Tag> {
    let is_id = |(key, value): (&String, &Value)| {
        is_any_word(key, &["id", "iid", "number"]) && !value.is_object()
    };
    // Another tracker's record may have a field called `tasks`.
    if document.iter().any(is_id) {
        return Vec::new();
    }
    let tag = |(name, value): (String, Value)| match value {
        Value::Array(_) if is_word(&name, "tasks") => {
            Some(Tag { name: MAIN_TAG.into(), place: name, tasks: value })
        }
        Value::Object(fields) if !is_any_word(&name, &["meta", "metadata"]) => {
            let (key, tasks) = fields.into_iter().find(|(key, _)| is_word(key, "tasks"))?;
            Some(Tag { place: format!("{name}.{key}"), name: name.trim().to_owned(), tasks })
        }
        _ => None,
    };
    document.into_iter().filter_map(tag).collect()
}

pub fn read(tags: Vec<Tag>) -> Result<Input> {
    let mut input = Input::new(ImportFormat::TaskMaster);
    for Tag { name, place, tasks } in tags {
        let tag = Some(name.as_str()).filter(|name| !is_word(name, MAIN_TAG));
        let tasks = match tasks {
            Value::Array(tasks) => tasks,
            Value::Null => continue,
            _ => {
                input.add(place, Err("expected a list".into()));
                continue;
            }
        };
        TaskList { tag, parent: None, place }.read(tasks, &mut input)?;
    }
    waiting::inherit(&mut input.items)?;
    Ok(input)
}

/// The tasks of a tag, or the subtasks of a task.
struct TaskList<'a> {
    /// `None` for the main tag.
    tag: Option<&'a str>,
    parent: Option<&'a SourceItem>,
    place: String,
}

/// An entry of a list, of which only the id has been read.
struct Entry {
    /// As the file has it: `2` for the subtask 5.2.
    id: String,
    key: String,
    fields: Fields,
}

impl TaskList<'_> {
    fn read(&self, tasks: Vec<Value>, input: &mut Input) -> Result<()> {
        let entries = self.entries(tasks);
        // Where two have the same id, it means the first.
        let siblings: HashMap<_, _> =
            entries.iter().rev().flatten().map(|it| (it.id.clone(), it.key.clone())).collect();
        for (index, entry) in entries.into_iter().enumerate() {
            let place = format!("{}[{index}]", self.place);
            let read = |entry: Entry| {
                let describe = with_subtasks(&entry.fields);
                self.task(entry, &siblings).map_err(describe)
            };
            match entry.and_then(read) {
                Ok((item, subtasks)) => {
                    input.items.push(SourceItem { place: place.clone(), ..item.clone() });
                    let place = format!("{place}.subtasks");
                    TaskList { tag: self.tag, parent: Some(&item), place }.read(subtasks, input)?;
                }
                Err(problem) => input.add(place, Err(problem)),
            }
            input.check_broken()?;
        }
        Ok(())
    }

    /// task-master has been known to give several subtasks one id. The second 5.1 becomes `5.1-2`.
    fn entries(&self, tasks: Vec<Value>) -> Vec<Parsed<Entry>> {
        let mut uses = HashMap::<String, usize>::new();
        let entry = |task| {
            let mut fields = Fields::of(task)?;
            let id = fields.required("id").map_err(with_subtasks(&fields))?.trim().to_owned();
            let mut key = self.key(&id);
            if let Some(parent) = self.parent {
                let prefix = format!("{}.", parent.key);
                if !key.starts_with(&prefix) {
                    key = prefix + &id;
                }
                let nth = uses.entry(key.clone()).or_default();
                *nth += 1;
                if *nth > 1 {
                    key = format!("{key}-{nth}");
                }
            }
            Ok(Entry { id, key, fields })
        };
        tasks.into_iter().map(entry).collect()
    }

    /// The key of the task `5`, or of the subtask `5.2`, in this tag.
    fn key(&self, id: &str) -> String {
        self.tag.map_or_else(|| id.to_owned(), |tag| format!("{tag}:{id}"))
    }

    /// The task, and its subtasks. `siblings` has the key for each id in the task's own list.
    fn task(
        &self,
        Entry { key, mut fields, .. }: Entry,
        siblings: &HashMap<String, String>,
    ) -> Parsed<(SourceItem, Vec<Value>)> {
        let mut item = SourceItem {
            key,
            created: fields.time("createdat")?,
            updated: fields.time("updatedat")?,
            ..SourceItem::default()
        };
        item.draft.title = fields.required("title")?;
        item.draft.body = fields.texts("description")?.join("\n");
        for (name, heading) in [("details", "Details"), ("teststrategy", "Test strategy")] {
            let text = fields.texts(name)?.join("\n");
            item.section(heading, Some(text).filter(|text| !text.is_empty()));
        }
        item.criteria(&fields.texts("acceptancecriteria")?.join("\n"));
        item.draft.priority = fields.priority()?;
        item.draft.labels = [fields.texts("tags")?, fields.texts("labels")?].concat();
        item.draft.labels.extend(self.tag.map(str::to_owned));
        for id in fields.texts("dependencies")? {
            // A subtask's bare number means its sibling if it has that one, and else a task.
            let sibling = siblings.get(id.trim()).filter(|key| **key != item.key);
            let target = sibling.cloned().unwrap_or_else(|| self.key(id.trim()));
            // A parent waits for its parts, so a part that waited for it would never start.
            if self.parent.is_none_or(|parent| parent.key != target) {
                item.links.push((LinkKind::After, target));
            }
        }
        let status = fields.word("status")?.unwrap_or_default();
        item.state = state(&status);
        if matches!(item.state, SourceState::Open) && !is_any_word(&status, &["", "pending"]) {
            item.keep("status", status);
        }
        let subtasks = fields.list("subtasks");
        if self.parent.is_some() {
            for derived in ["parentid", "parenttaskid", "parenttask", "issubtask"] {
                fields.take(derived);
            }
        }
        fields.keep_in(&mut item.draft.extra);
        if let Some(parent) = self.parent {
            make_part_of(&mut item, parent);
        }
        Ok((item.checked()?, subtasks))
    }
}

/// Adds to a task's problem that `--skip-broken` would leave out its subtasks too.
fn with_subtasks(task: &Fields) -> fn(String) -> String {
    match task.peek("subtasks").and_then(Value::as_array) {
        Some(subtasks) if !subtasks.is_empty() => |problem| problem + "; its subtasks go with it",
        _ => |problem| problem,
    }
}

fn state(status: &str) -> SourceState {
    if is_any_word(status, &["done", "completed", "complete", "cancelled", "canceled"]) {
        SourceState::Closed(Comment { text: status.into(), ..Comment::default() })
    } else if is_any_word(status, &["deferred", "blocked"]) {
        SourceState::Held(status.into())
    } else if is_word(status, "review") {
        SourceState::Held("under review".into())
    } else {
        SourceState::Open
    }
}

/// Gives a subtask what task-master takes from its task. It never offers the subtasks of a task
/// that is finished or set aside, and often leaves them `pending`.
fn make_part_of(item: &mut SourceItem, parent: &SourceItem) {
    item.links.push((LinkKind::Parent, parent.key.clone()));
    item.draft.priority = item.draft.priority.or(parent.draft.priority);
    item.draft.labels.extend(parent.draft.labels.iter().cloned());
    let marks = parent.draft.extra.iter().filter(|(key, value)| marks_confidential(key, value));
    item.draft.extra.extend(marks.map(|(key, value)| (key.clone(), value.clone())));
    match (&item.state, &parent.state) {
        (SourceState::Closed(_), _) | (_, SourceState::Open) => {}
        (_, SourceState::Closed(closing)) => {
            let text = format!("its task is {}", closing.text);
            item.state = SourceState::Closed(Comment { text, ..Comment::default() });
        }
        (_, held) => item.state = held.clone(),
    }
}
