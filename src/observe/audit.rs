//! The audit: looking for cards' work on the trunk.
//!
//! It only ever appends, and failing to see work never moves a card back.

use std::collections::HashSet;

use super::cases::{self, Case, Origin, Selection};
use super::facts::{Gathered, Gatherer};
use super::options::{Depth, Options};
use super::record::{self, Decided};
use super::report::Report;
use super::trunk_delta::TrunkDelta;
use super::{branches, forge_answers};
use crate::env;
use crate::error::Result;
use crate::git::{Oid, sha};
use crate::landing::{LandingFinder, Question};
use crate::model::rules::observation::decide;
use crate::model::{Flag, Landing, Presence, Time};
use crate::project::Project;
use crate::store::Store;
use crate::store::local::AuditCursor;

/// How much earlier than its claim some work may have been committed, by skewed clocks.
const CLOCK_SLACK: i64 = 7 * 86_400;

pub fn run(
    project: &Project,
    store: &mut Store,
    options: Options,
    report: &mut Report,
) -> Result<()> {
    let Some(trunk) = project.trunk()? else { return Ok(()) };
    let Some(tip) = trunk.tip else { return Ok(()) };
    let options = Options { fresh: options.fresh || trunk.remote.is_none(), ..options };
    let cuts = project.repo.cuts()?.into_iter().map(sha).collect();
    let cursor = AuditCursor { trunk: trunk.ref_name(), tip: sha(tip), cuts };
    let last = project.local.audit_cursor().load();
    // Every audit leaves a file of flags. If that is gone, all unfinished work is examined again.
    let has_moved = last.as_ref() != Some(&cursor) || !project.local.has_flags();
    if !has_moved && !has_work(store, options, &cursor)? {
        if options.is_asked() {
            // Losing this only makes the last audit look older.
            let _ = project.local.last_audit().save(&env::now());
        }
        return Ok(());
    }
    if has_moved && store.is_writable() {
        branches::follow_submitted(project, store)?;
    }
    let flags = store.flags();
    let (delta, selection) = store.read(|view| {
        let delta = TrunkDelta::since(project, view, last.as_ref(), &cursor)?;
        let selection = cases::select(project, view, flags, &delta, &cursor, has_moved, options)?;
        Ok((delta, selection))
    })?;
    let Selection { cases, checklist } = selection;
    let found = search(project, tip, &cases)?;
    let gatherer = Gatherer::new(project, &trunk, tip, &delta, flags, options, &cases)?;
    let mut gathered: Vec<Gathered> = Vec::new();
    for (case, found) in cases.into_iter().zip(found) {
        gathered.push(store.read(|view| gatherer.gather(view, case.clone(), found.clone()))?);
    }
    note_later_commits(&mut gathered);
    if options.forge {
        forge_answers::ask(&gatherer, store, &mut gathered)?;
    }
    let decide_one = |gathered| Decided { decision: decide(&gatherer.facts(&gathered)), gathered };
    let decided: Vec<_> = gathered.into_iter().map(decide_one).collect();
    record::record(project, store, &decided, &checklist, &cursor, report)
}

/// Tells each submission's case whether the commits that its branch gained afterwards have landed.
fn note_later_commits(all: &mut [Gathered]) {
    let has_landed = |one: &&Gathered| {
        matches!(one.case.origin, Origin::LaterCommits(_)) && one.found.verdict == Presence::Landed
    };
    let cards: HashSet<_> =
        all.iter().filter(has_landed).map(|one| one.case.card.id.clone()).collect();
    for one in all.iter_mut().filter(|one| one.case.is_main()) {
        one.later_commits_landed = cards.contains(&one.case.card.id);
    }
}

/// Whether there is anything to look at, though the trunk has not moved.
fn has_work(store: &Store, options: Options, cursor: &AuditCursor) -> Result<bool> {
    if options.forge || options.depth == Depth::Verify {
        return Ok(true);
    }
    store.read(|view| {
        let has_open_question = || -> Result<bool> {
            Ok(store.flags().0.values().any(Flag::is_open_question)
                || cases::has_landed_cards(view)?)
        };
        Ok(view.has_queued(options.is_asked())?
            || cases::attempts_due(view, cursor)?.is_some()
            || options.is_asked() && has_open_question()?)
    })
}

/// What the trunk's history says of each case's work, from one reading of it.
fn search(project: &Project, tip: Oid, cases: &[Case]) -> Result<Vec<Landing>> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let questions: Vec<_> = cases
        .iter()
        .map(|case| Question { work: &case.work, since: Time(case.began().0 - CLOCK_SLACK) })
        .collect();
    LandingFinder::new(&project.repo, tip, project.progress()).works(&questions)
}
