//! Whether landings are being seen and shared.

use super::HealthCheck;
use crate::error::{Result, none_if_unknown};
use crate::git::{Oid, oid};
use crate::model::text::{count, some_of};
use crate::model::{Seconds, Time};
use crate::ops::{Board, setup};
use crate::project::Project;
use crate::store::local::hook_failures;
use crate::sync::consent::{self, Consent};
use crate::sync::trunk::check_on_remote;
use crate::sync::unpublished;

/// With work waiting, an observer that has been silent for this long has stalled.
const STALLED_AFTER: Seconds = Seconds::hours(24);

fn is_older(board: &Board, last: Option<Time>, limit: Seconds) -> bool {
    last.is_none_or(|last| board.project.now.since(last) > limit)
}

fn age(board: &Board, last: Option<Time>) -> String {
    last.map_or("none has succeeded in this clone".into(), |last| {
        format!("the last succeeded {} ago", board.project.now.since(last))
    })
}

/// The trunk's commit that audits have examined up to.
fn examined_up_to(project: &Project) -> Option<Oid> {
    project.local.audit_cursor().load().map(|cursor| oid(&cursor.tip))
}

/// Why submitted work may be landing unseen, once a command has tried to catch up.
pub fn stalled(project: &Project) -> Result<Option<String>> {
    let Some(trunk) = project.trunk()? else {
        return Ok(project.lacking_trunk_remote().map(|error| error.message));
    };
    if trunk.tip.is_none() {
        return Ok(None);
    }
    let name = trunk.name();
    if examined_up_to(project) != trunk.tip {
        return Ok(Some(format!("no audit has got through the newest commits of {name}")));
    }
    let silence = project.local.last_audit().load().map(|last| project.now.since(last));
    Ok(match silence {
        Some(silence) if trunk.remote.is_some() && silence > STALLED_AFTER => {
            Some(format!("work is waiting, and this clone last audited {name} {silence} ago"))
        }
        _ => None,
    })
}

pub(super) fn audit(board: &Board, last: Option<Time>, max_age: Option<Seconds>) -> HealthCheck {
    let check = HealthCheck::new("audit", age(board, last));
    let is_late = max_age.is_some_and(|limit| is_older(board, last, limit));
    if is_late { check.failure("`git board audit` runs one") } else { check }
}

pub(super) fn trunk(board: &Board, last_audit: Option<Time>) -> Result<HealthCheck> {
    let trunk = board.project.require_trunk()?;
    if board.online_link()?.is_some() {
        check_on_remote(&board.project, &trunk)?;
    }
    let name = trunk.name();
    let Some(tip) = trunk.tip else {
        return Ok(HealthCheck::new("trunk", format!("{name} is not in this clone"))
            .failure("fetch or push it; `git board init --trunk BRANCH` chooses another"));
    };
    let unexamined = match examined_up_to(&board.project) {
        Some(examined) if examined == tip => {
            return Ok(HealthCheck::new("trunk", format!("{name} is examined to its tip")));
        }
        Some(examined) => none_if_unknown(board.project.repo.range(&[tip], &[examined]))?,
        None => None,
    };
    let message = match unexamined.map(|range| range.commits.len()) {
        Some(new @ 1..) => format!("{name} has {} not yet examined", count(new, "commit")),
        _ => format!("{name} is not yet examined as it now stands"),
    };
    let check = HealthCheck::new("trunk", message);
    let hint = "`git board audit` catches up";
    let is_stalled = last_audit.is_some() && is_older(board, last_audit, STALLED_AFTER);
    Ok(if is_stalled { check.failure(hint) } else { check.warning(hint) })
}

pub(super) fn sync(
    board: &Board,
    last: Option<Time>,
    max_age: Option<Seconds>,
) -> Result<HealthCheck> {
    let Some(link) = board.shared_link()? else {
        return Ok(HealthCheck::new("sync", "the board is not shared"));
    };
    if link.consent(&board.project.repo) == Consent::ForOthers {
        return Err(consent::refusal(&board.project.repo, &link.board, &link.remote));
    }
    let unpublished = unpublished(&board.project.repo, &board.store, &link)?;
    let message =
        format!("{}; {} not on {}", age(board, last), count(unpublished, "event"), link.remote);
    let hint = "`git board sync` runs one";
    if let Some(failure) = board.project.local.push_failure().load().filter(|_| unpublished > 0) {
        return Ok(HealthCheck::new("sync", format!("{message}; {failure}")).failure(hint));
    }
    let check = HealthCheck::new("sync", message);
    if max_age.is_some_and(|limit| is_older(board, last, limit)) {
        return Ok(check.failure(hint));
    }
    Ok(if unpublished > 0 { check.warning(hint) } else { check })
}

pub(super) fn hooks(board: &Board) -> Result<HealthCheck> {
    let status = setup::hook_status(board)?;
    if status.is_complete() {
        let program = format!("git-board{}", std::env::consts::EXE_SUFFIX);
        let path = crate::env::var("PATH").unwrap_or_default();
        let is_found = std::env::split_paths(&path).any(|dir| dir.join(&program).is_file());
        if is_found {
            return Ok(HealthCheck::new("hooks", "git reaches all of them"));
        }
        return Ok(HealthCheck::new("hooks", "they run, and do not find git-board")
            .failure("put git-board on PATH"));
    }
    // Having no hooks is a choice. Having some that do not run is a fault.
    let usual = board.project.repo.main_git_dir().join("hooks");
    let was_installed = status.hooks.iter().any(|hook| {
        let script = std::fs::read_to_string(usual.join(hook.name.as_str())).unwrap_or_default();
        hook.installed || script.contains(&format!("git-hook {}", hook.name))
    });
    let hint = "`git board hooks install` installs them";
    if !was_installed {
        let message = "none is installed, so a landing is seen only by the next command";
        return Ok(HealthCheck::new("hooks", message).warning(hint));
    }
    let unreached =
        some_of(status.hooks.iter().filter(|hook| !hook.installed).map(|hook| hook.name));
    let message = format!("git looks in {}, and does not reach {unreached}", status.dir);
    Ok(HealthCheck::new("hooks", message).failure(hint))
}

/// Counts recent failures of agents' hooks, each of which let an action through unchecked.
pub(super) fn agents(board: &Board) -> HealthCheck {
    let now = board.project.now;
    let since = Time(now.0 - i64::from(STALLED_AFTER.0));
    let failures = hook_failures::between(&board.project.repo, since, now);
    let last = failures.last().map_or(String::new(), |last| format!(", the last in {last}"));
    let message = format!("{} in {STALLED_AFTER}{last}", count(failures.len(), "hook failure"));
    let hint = "`git board check` checks what they let through";
    let check = HealthCheck::new("agents", message);
    if failures.is_empty() { check } else { check.warning(hint) }
}
