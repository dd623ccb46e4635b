//! The audit: looking for cards' work on the trunk.
//!
//! It only ever appends, and failing to see work never moves a card back.

use std::collections::HashSet;

use super::cases::{self, Case, Checklist, Due, Origin};
use super::facts::{Gathered, Gatherer};
use super::options::{Depth, Options};
use super::pulls::Heard;
use super::record::{self, Decided};
use super::report::Report;
use super::trunk_delta::TrunkDelta;
use super::watched::Watched;
use super::{branches, forge_answers};
use crate::env;
use crate::error::Result;
use crate::git::{Oid, oid};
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
    heard: &Heard,
    report: &mut Report,
) -> Result<()> {
    let Some(trunk) = project.trunk()? else { return Ok(()) };
    let options = Options { fresh: options.fresh || trunk.remote.is_none(), ..options };
    let mut watched = Vec::new();
    for name in store.read(|view| view.targets())?.iter().filter(|&name| *name != trunk.branch) {
        watched.extend(Watched::new(project, Some(name))?);
    }
    let Some(of_trunk) = Watched::new(project, None)? else { return Ok(()) };
    let has_moved = of_trunk.has_moved || watched.iter().any(|target| target.has_moved);
    if !has_moved && !has_work(store, options, &of_trunk.cursor)? {
        if options.is_asked() {
            // Losing this only makes the last audit look older.
            let _ = project.local.last_audit().save(&env::now());
        }
        return Ok(());
    }
    if has_moved && store.is_writable() {
        branches::follow_submitted(project, store)?;
    }
    let (due, checklist) =
        store.read(|view| cases::due(view, store.flags(), &of_trunk.cursor, options))?;
    for target in &watched {
        examine(project, store, target, &due, &Checklist::default(), (options, heard), report)?;
    }
    // The trunk comes last, and ticks off what was due.
    examine(project, store, &of_trunk, &due, &checklist, (options, heard), report)
}

/// Looks for the work that is aimed at one branch, and records what it finds.
fn examine(
    project: &Project,
    store: &mut Store,
    watched: &Watched,
    due: &Due,
    checklist: &Checklist,
    (options, heard): (Options, &Heard),
    report: &mut Report,
) -> Result<()> {
    let (delta, cases) = store.read(|view| {
        let delta = TrunkDelta::since(project, view, watched.last.as_ref(), &watched.cursor)?;
        let cases = cases::select(project, view, watched, due, &delta, options)?;
        Ok((delta, cases))
    })?;
    let tip = oid(&watched.cursor.tip);
    let found = search(project, tip, &cases)?;
    let gatherer =
        Gatherer::new(project, &watched.branch, tip, &delta, store.flags(), options, &cases)?;
    let mut gathered: Vec<Gathered> = Vec::new();
    for (case, found) in cases.into_iter().zip(found) {
        gathered.push(store.read(|view| gatherer.gather(view, case.clone(), found.clone()))?);
    }
    note_later_commits(&mut gathered);
    if options.forge {
        forge_answers::ask(&gatherer, store, heard, &mut gathered)?;
    }
    let decide_one = |gathered| Decided { decision: decide(&gatherer.facts(&gathered)), gathered };
    let decided: Vec<_> = gathered.into_iter().map(decide_one).collect();
    record::record(project, store, &decided, checklist, watched, report)
}

/// Tells each submission's case whether the commits that its branch gained afterwards have landed.
fn note_later_commits(all: &mut [Gathered]) {
    let has_landed = |one: &&Gathered| {
        matches!(one.case.origin, Origin::LaterCommits(_)) && one.found.verdict == Presence::Landed
    };
    let cards: HashSet<_> =
        all.iter().filter(has_landed).map(|one| one.case.card.id.clone()).collect();
    for one in all
        .iter_mut()
        .filter(|one| one.case.submission().is_some_and(|submission| !submission.more))
    {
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
