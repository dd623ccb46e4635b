//! Cards from a Markdown plan.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;
use serde::Serialize;

use super::dry_run::write_or_dry_run;
use super::{Board, Notice, refusals};
use crate::error::{Code, Context, Error, Result};
use crate::git::Repo;
use crate::git::sha;
use crate::model::CurrentCard;
use crate::model::local_paths;
use crate::model::plan::{self, MARK, PlanItem, Style};
use crate::model::restate::{self, FieldChange};
use crate::model::secrets::Masker;
use crate::model::{Action, Card, CardId, Draft, Field, List, Source, glob, limits, summary};
use crate::observe::plans::{follow, identity, ticks};
use crate::project::Project;
use crate::store::local::worktree::Names;
use crate::store::{Author, CardSet, Transaction, View};

/// Warnings about one plan that are printed. The rest are counted.
const WARNINGS: usize = 20;

/// A card's place in its plan.
#[derive(Debug, Serialize)]
pub struct Place {
    pub card: CardId,
    pub line: usize,
    /// Its number in the plan, such as `T012` or `Phase 2`.
    pub number: Option<String>,
    /// The cards that the plan puts before this one. It also waits for what its parent does.
    pub follows: Vec<CardId>,
    /// Tasks of one round do not wait for each other. A heading has none.
    pub round: Option<usize>,
    /// The file marks it as finished.
    pub ticked: bool,
}

#[derive(Debug, Serialize)]
pub struct Warning {
    pub line: usize,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct Planned {
    /// The plan's cards, in its order.
    #[serde(serialize_with = "summary::all")]
    pub cards: Vec<CurrentCard>,
    pub total: usize,
    pub style: Style,
    /// The place of each of `cards`.
    pub order: Vec<Place>,
    pub warnings: Vec<Warning>,
    pub added: usize,
    pub updated: usize,
    pub dry_run: bool,
    /// The cards whose boxes are ticked on a branch and not on the trunk, with that branch.
    pub in_flight: BTreeMap<CardId, String>,
    /// Unfinished cards whose items are no longer in the plan. They are left as they are.
    #[serde(serialize_with = "summary::all")]
    pub removed: Vec<CurrentCard>,
    /// Cards that keep a redacted text, though their items have changed.
    pub redacted: Vec<CardId>,
}

/// The plan's name on the board: its path in a worktree of this repository, which is the same in
/// every clone, or else its absolute path with the folders hidden.
fn name(board: &Board, file: &Utf8Path) -> Result<String> {
    let file = dunce::canonicalize(file).cannot(format_args!("read {file}"))?;
    let here = &board.project.repo;
    // The file may be in another worktree of this repository.
    let its_worktree = Repo::at(&file.with_file_name("")).ok();
    let its_worktree =
        its_worktree.as_ref().filter(|repo| repo.main_git_dir() == here.main_git_dir());
    let within = |repo: &Repo| file.strip_prefix(dunce::canonicalize(repo.workdir()?).ok()?).ok();
    let path = its_worktree.and_then(within).or_else(|| within(here));
    let name = path.unwrap_or(&file).to_string_lossy().replace('\\', "/");
    // Version 0.1.0 recorded the folders, and such a plan keeps its cards.
    if path.is_some() || board.store.read(|view| view.sources())?.contains(&Source::plan(&name)) {
        return Ok(name);
    }
    Ok(local_paths::without_folders(&name))
}

pub fn plan(board: &mut Board, file: &Utf8Path, dry_run: bool) -> Result<Planned> {
    let path = name(board, file)?;
    let from = Source::plan(&path);
    let of_plan = CardSet::FromSource(&from);
    let existing = board.store.read(|view| view.cards_in(of_plan))?;
    let plan::Plan { style, items, warnings } = ticks::read(file.as_std_path(), &path, &existing)?;
    let warnings = warn(board, &path, warnings);
    if items.is_empty() {
        return Err(Error::new(
            Code::InvalidInput,
            format!("{path} has no boxes, lists or task headings"),
        )
        .hint("write each task as a line such as `- [ ] Add the table`"));
    }
    let author = Author { worktree: Some(Names::new(MARK.into())), ..board.project.observer()? };
    // A dry run's cards can be read only before its transaction is rolled back.
    let mut cards = Vec::new();
    let (ids, mut planned) = write_or_dry_run(
        dry_run,
        |decide| board.write_as(&author, decide),
        |project, transaction| {
            let applied = apply(project, transaction, &path, &items)?;
            if dry_run {
                cards = transaction.view()?.cards_in(of_plan)?;
            }
            Ok(applied)
        },
    )?;
    let tip = board.project.trunk()?.and_then(|trunk| trunk.tip);
    if !dry_run {
        if let Some(tip) = tip {
            let mut remarks = Vec::new();
            follow(&board.project, &mut board.store, &from, tip, &mut remarks)?;
            board.tell(remarks);
        }
        cards = board.store.read(|view| view.cards_in(of_plan))?;
    }
    planned.in_flight = ticks::off_the_trunk(&board.project, &cards)?;
    let mut all: BTreeMap<_, _> =
        cards.into_iter().map(|card| (card.id.clone(), card.at(board.project.now))).collect();
    let cards: Vec<_> = ids.iter().filter_map(|id| all.remove(id)).collect();
    let removed = all.into_values().filter(|card| !card.state.is_finished()).collect();
    let order = places(&items, &ids);
    Ok(Planned { total: cards.len(), cards, style, order, warnings, removed, dry_run, ..planned })
}

/// Tells the user of the first problems, and how many more there are.
fn warn(board: &Board, path: &str, problems: Vec<plan::Problem>) -> Vec<Warning> {
    let warning = |(line, message)| Warning { line, message };
    let warnings: Vec<_> = problems.into_iter().map(warning).collect();
    let shown = warnings
        .iter()
        .take(WARNINGS)
        .map(|Warning { line, message }| format!("{path}, line {line}: {message}"));
    let more = warnings.len().saturating_sub(WARNINGS);
    let rest = (more > 0).then(|| format!("{path} has {more} more; --json lists them all"));
    for message in shown.chain(rest) {
        board.notify(Notice::Warning(Error::new(Code::InvalidInput, message)));
    }
    warnings
}

fn places(items: &[PlanItem], ids: &[CardId]) -> Vec<Place> {
    let place = |((item, id), round): ((&PlanItem, &CardId), _)| Place {
        card: id.clone(),
        line: item.line,
        number: item.number.clone(),
        follows: item.follows.iter().map(|&n| ids[n].clone()).collect(),
        round,
        ticked: item.ticked,
    };
    items.iter().zip(ids).zip(plan::rounds(items)).map(place).collect()
}

/// Adds and updates the cards, and returns each item's.
fn apply(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    path: &str,
    items: &[PlanItem],
) -> Result<(Vec<CardId>, Planned)> {
    let view = transaction.view()?;
    let from = Source::plan(path);
    let masker = crate::env::masker();
    let existing = view.cards_in(CardSet::FromSource(&from))?;
    let ids = identity::identify(&from, items, &existing, &masker);
    let existing: HashMap<_, _> = existing.iter().map(|card| (&card.id, card)).collect();
    let mut planned = Planned::default();
    for (item, id) in items.iter().zip(&ids) {
        let draft = draft(item, &ids, &from).map_err(|error| Error {
            message: format!("{path}, line {}: {error}", item.line),
            ..error
        })?;
        let Some(&card) = existing.get(id) else {
            let draft = Draft { trunk: project.trunk_tip()?.map(sha), ..draft };
            transaction.push(id, Action::Create(Box::new(draft)))?;
            planned.added += 1;
            continue;
        };
        let base = as_last_planned(&view, card)?;
        let (edits, is_redacted) = edits(base.as_ref().unwrap_or(card), draft, card, &masker);
        planned.updated += usize::from(!edits.is_empty());
        if is_redacted {
            planned.redacted.push(id.clone());
        }

        for edit in edits {
            transaction.push(id, edit)?;
        }
    }
    refusals::refuse_cycles(&transaction.view()?, &ids)?;
    Ok((ids, planned))
}

/// The card without the edits that people have made to it. None if it was never edited.
fn as_last_planned(view: &View<'_>, card: &Card) -> Result<Option<Card>> {
    if card.edits.is_empty() {
        return Ok(None);
    }
    let oldest_first = view.events_but_notes(&card.id)?.into_iter().rev();
    let applied = oldest_first.filter(|record| record.applied).map(|record| record.event);
    Ok(restate::as_last_described(applied.filter(|event| {
        event.worktree.as_deref() == Some(MARK) || matches!(event.action, Action::Create(_))
    })))
}

fn draft(item: &PlanItem, ids: &[CardId], from: &str) -> Result<Draft> {
    let key = item.key.clone();
    Ok(Draft {
        title: limits::short("title", &item.title, limits::TITLE)?,
        body: limits::optional_text("body", &item.body)?,
        priority: item.priority,
        labels: limits::labels(&item.labels)?,
        scope: glob::checked(&item.scope)?,
        after: item.after.iter().map(|&n| ids[n].clone()).collect(),
        parent: item.parent.map(|n| ids[n].clone()),
        source: Some(Source { from: from.to_owned(), key, heading: item.is_heading }),
        ..Draft::default()
    })
}

/// An edit of `card` for each thing that the plan has changed since it said `base`, and whether one
/// was left out since it might undo a redaction.
fn edits(base: &Card, draft: Draft, card: &Card, masker: &Masker) -> (Vec<Action>, bool) {
    let Draft { title, body, priority, parent, source, after, labels, mut scope, .. } = draft;
    let fields = [
        (Field::Title(base.title.clone()), Field::Title(title)),
        (Field::Body(base.body.clone()), Field::Body(body)),
        (Field::Source(base.source.clone()), Field::Source(source)),
        (Field::Parent(base.parent.clone()), Field::Parent(parent)),
        (
            Field::Priority(base.priority),
            Field::Priority(priority.unwrap_or(Card::DEFAULT_PRIORITY)),
        ),
    ];
    let mut edits = Vec::new();
    let mut is_redacted = false;
    for (was, field) in fields {
        match restate::change(&was, &field, masker) {
            FieldChange::None => {}
            FieldChange::New => {
                edits.push(Action::Edit { over: card.edits.get(field.name()).cloned(), field })
            }
            FieldChange::Redacted => is_redacted = true,
        }
    }
    // Work that has begun keeps the scope that it began with.
    if card.claim.is_some() {
        scope.extend_from_slice(&base.scope);
    }
    let after = after.iter().map(ToString::to_string).collect();
    for (list, new) in [(List::After, after), (List::Scope, scope), (List::Labels, labels)] {
        let new: Vec<_> = new.iter().map(String::as_str).collect();
        edits.extend(restate::list_edit(list, &base.list(list), &new));
    }
    (edits, is_redacted)
}
