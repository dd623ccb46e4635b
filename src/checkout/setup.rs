//! Running the policy's `setup` in a checkout, and noting what it made.

use super::untracked::Untracked;
use crate::error::{Code, Error, Result};
use crate::evidence::{Echo, run_script};
use crate::files::{has_any_changed, mark_time};
use crate::git::{Entry, Repo};
use crate::model::checkout::CheckoutPolicy;
use crate::model::policy::FILE;
use crate::model::{Ending, RepoPath, Seconds, text, token};
use crate::store::local::checkouts::SetupRun;

/// How much of the end of each stream a failure quotes.
const QUOTED_LINES: usize = 20;
const QUOTED_BYTES: usize = 2000;

/// A hash of the command, and of those of a tree's `files` that it depends on.
pub fn inputs(policy: &CheckoutPolicy, files: &[(RepoPath, Entry)]) -> String {
    let mut parts = vec![policy.setup.as_deref().unwrap_or_default().as_bytes()];
    for (path, entry) in files.iter().filter(|(path, _)| policy.is_setup_input(path)) {
        parts.extend([path.as_bytes(), entry.id.as_bytes()]);
    }
    token(&parts)
}

/// As [`inputs`], for the commit that a worktree has checked out.
pub fn inputs_at_head(worktree: &Repo, policy: &CheckoutPolicy) -> Result<String> {
    let Some(head) = worktree.head()?.commit else { return Ok(inputs(policy, &[])) };
    let added = worktree.diff(None, head)?.into_iter();
    let files: Vec<_> = added.filter_map(|edit| Some((edit.path, edit.after?))).collect();
    Ok(inputs(policy, &files))
}

/// Runs the command, if the policy has one. `tidy` runs after it has succeeded, and before what it
/// made is noted.
pub fn run(
    checkout: &Repo,
    policy: &CheckoutPolicy,
    inputs: String,
    echo: Echo,
    tidy: impl FnOnce() -> Result<()>,
) -> Result<Option<SetupRun>> {
    let (Some(script), Some(top)) = (&policy.setup, checkout.workdir()) else { return Ok(None) };
    let beside = top.parent().unwrap_or(top);
    let began = mark_time(beside)?;
    let (ending, printed) = run_script("setup", script, checkout, Seconds::hours(1), echo)?;
    if !ending.is_success() {
        return Err(failure(ending, &printed));
    }
    tidy()?;
    let untracked = Untracked::find(checkout, policy)?;
    let made = untracked.all().filter(|path| has_any_changed(&checkout.path_of(path), began));
    Ok(Some(SetupRun { inputs, made: made.cloned().collect(), finished: mark_time(beside)? }))
}

fn failure(ending: Ending, printed: &[String]) -> Error {
    let mut message = format!("the checkout's setup failed: {ending}");
    for stream in printed {
        let lines: Vec<_> = text::tail(stream.trim_end(), QUOTED_BYTES).lines().collect();
        for line in &lines[lines.len().saturating_sub(QUOTED_LINES)..] {
            message += &format!("\n  {}", text::printable(line));
        }
    }
    Error::new(Code::Setup, message).hint(format!(
        "no gate has judged the work or the trunk; \
         mend `setup` under [checkout] in {FILE}, or what it needs, and try again"
    ))
}
