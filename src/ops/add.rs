//! Adding a card.

use super::Board;
use super::refusals::refuse_cycles;
use crate::error::{Code, Error, Result};
use crate::git::{self, sha};
use crate::model::policy::FILE;
use crate::model::{Card, CardId, CriterionCheck, CurrentCard, Draft, Time, glob, limits};
use crate::ops::WarnOnError;
use crate::project::Project;
use crate::store::{Transaction, View};

/// A new card as a user describes it: ids may be prefixes, and nothing is checked yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewCard {
    pub title: String,
    pub body: Option<String>,
    pub priority: Option<u8>,
    pub labels: Vec<String>,
    pub after: Vec<String>,
    pub parent: Option<String>,
    pub scope: Vec<String>,
    pub criteria: Vec<String>,
    pub related: Vec<String>,
    pub discovered_from: Vec<String>,
    pub duplicate_of: Vec<String>,
    pub due: Option<Time>,
    pub defer: Option<Time>,
    pub size: Option<u32>,
    pub workflow: Option<String>,
    pub target: Option<String>,
    pub assignee: Option<String>,
}

/// The cards that prefixes name, each once.
pub(super) fn resolve_all(view: &View<'_>, prefixes: &[String]) -> Result<Vec<CardId>> {
    let mut ids = Vec::new();
    for prefix in prefixes {
        let id = view.resolve(prefix)?.id;
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    Ok(ids)
}

/// The card that a prefix names, unless it is `none`.
pub(super) fn resolve_parent(view: &View<'_>, prefix: Option<&str>) -> Result<Option<CardId>> {
    let prefix = prefix.filter(|prefix| !prefix.eq_ignore_ascii_case("none"));
    prefix.map(|prefix| Ok(view.resolve(prefix)?.id)).transpose()
}

/// Labels or globs, split at the commas that are not in a glob's brackets.
pub(super) fn split_at_commas(values: &[String]) -> Vec<String> {
    let mut parts = Vec::new();
    for value in values {
        let mut depth = 0;
        let is_break = |c| {
            depth += i32::from("{[".contains(c)) - i32::from("}]".contains(c));
            c == ',' && depth == 0
        };
        parts.extend(value.split(is_break).map(str::to_owned));
    }
    parts
}

/// The labels that a filter asks for, read as `add` reads them.
pub fn wanted_labels(values: &[String]) -> Vec<String> {
    split_at_commas(values).iter().map(|label| label.trim().to_owned()).collect()
}

/// Warns of a workflow or a gate that is named and that the policy lacks. It may yet be written.
pub(super) fn check_names(
    board: &Board,
    workflow: Option<&str>,
    criteria: &[String],
) -> Result<()> {
    let gates: Vec<_> = criteria
        .iter()
        .filter_map(|criterion| match CriterionCheck::of(criterion)? {
            CriterionCheck::Gate(name) => Some(name),
            CriterionCheck::Test(_) => None,
        })
        .collect();
    if workflow.is_none() && gates.is_empty() {
        return Ok(());
    }
    let policy = board.project.policy()?;
    for name in gates {
        policy.gate(name).warn_on_error(board);
    }
    match workflow.filter(|&name| !policy.workflows.contains_key(name)) {
        Some(name) => Err(Error::new(Code::Policy, format!("there is no workflow {name:?}"))
            .hint(format!("define it under [workflows] in {FILE} on the trunk"))),
        None => Ok(()),
    }
}

/// The branch that somebody names as a target, with or without its remote. None if that is the trunk.
pub(super) fn target_branch(project: &Project, named: Option<&str>) -> Result<Option<String>> {
    let Some(named) = named else { return Ok(None) };
    let named = limits::short("target", named, limits::WORD)?;
    let trunk = project.require_trunk()?;
    let without_remote =
        trunk.remote.as_ref().and_then(|remote| named.strip_prefix(remote)?.strip_prefix('/'));
    let branch = without_remote.or(named.strip_prefix("refs/heads/")).unwrap_or(&named);
    if !git::is_valid_name(branch) {
        return Err(Error::new(Code::InvalidInput, format!("{named:?} cannot name a branch"))
            .hint("`git branch --all` lists the branches"));
    }
    Ok((branch != trunk.branch).then(|| branch.to_owned()))
}

pub(super) fn checked_assignee(name: Option<&str>) -> Result<Option<String>> {
    let name = name.filter(|name| !name.trim().eq_ignore_ascii_case("none"));
    name.map(|name| limits::short("assignee", name, limits::WORD)).transpose()
}

impl NewCard {
    fn draft(&self, view: &View<'_>) -> Result<Draft> {
        let workflow =
            self.workflow.as_ref().map(|name| limits::short("workflow", name, limits::WORD));
        Ok(Draft {
            title: limits::short("title", &self.title, limits::TITLE)?,
            body: limits::optional_text("body", self.body.as_deref().unwrap_or_default())?,
            priority: self.priority,
            labels: limits::labels(&split_at_commas(&self.labels))?,
            after: resolve_all(view, &self.after)?,
            parent: resolve_parent(view, self.parent.as_deref())?,
            scope: glob::checked(&split_at_commas(&self.scope))?,
            criteria: limits::criteria(&self.criteria)?,
            related: resolve_all(view, &self.related)?,
            discovered_from: resolve_all(view, &self.discovered_from)?,
            duplicate_of: resolve_all(view, &self.duplicate_of)?,
            due: self.due,
            defer: self.defer,
            size: self.size,
            workflow: workflow.transpose()?,
            assignee: checked_assignee(self.assignee.as_deref())?,
            ..Draft::default()
        })
    }
}

pub(super) fn create(
    project: &Project,
    transaction: &mut Transaction<'_, '_>,
    new: &NewCard,
) -> Result<Card> {
    let target = target_branch(project, new.target.as_deref())?;
    let draft =
        Draft { trunk: project.trunk_tip()?.map(sha), target, ..new.draft(&transaction.view()?)? };
    let card = transaction.create(draft)?;
    // Only its parent can wait for a new card, so a cycle needs both a parent and a blocker.
    if card.parent.is_some() && !card.after.is_empty() {
        refuse_cycles(&transaction.view()?, std::slice::from_ref(&card.id))?;
    }
    Ok(card)
}

pub fn add(board: &mut Board, new: &NewCard) -> Result<CurrentCard> {
    let card =
        board.write(|project, transaction| create(project, transaction, new))?.at(board.now());
    check_names(board, card.workflow.as_deref(), &card.criteria).warn_on_error(board);
    if card.target.is_some() {
        board.project.require_target_tip(card.target.as_deref()).warn_on_error(board);
    }
    Ok(card)
}
