//! What a command knows of its surroundings.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::identity::Identity;
use super::policy_file::PolicyFile;
use super::remotes::{UPSTREAM, describe_remote, is_board_published};
use super::trunk::Trunk;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::{self, Oid, OidMap, Repo};
use crate::landing::Progress;
use crate::model::fold::BoardSettings;
use crate::model::policy::{FILE, Policy};
use crate::model::{Action, Card, CardId, Time, TrunkRemote};
use crate::store::local::Local;
use crate::store::local::worktree::Names;
use crate::store::{Author, Store, View};

/// Everything that a command needs besides the board's events: the repository, the trunk, the
/// policy, this clone's local files, the time, and who is asking.
///
/// The trunk and the policy are read when first asked for, and then kept, so that all the steps of
/// one command judge by the same ones. A command that fetches, or waits for a gate, calls
/// [`Self::reload`] afterwards. A `Project` has no access to the store, so it can be used inside a
/// transaction.
pub struct Project {
    pub repo: Rc<Repo>,
    pub local: Local,
    /// When the command began.
    pub now: Time,
    identity: Identity,
    /// The trunk as the board records it.
    settings: BoardSettings,
    trunk: OnceCell<Result<Option<Trunk>>>,
    policy: OnceCell<PolicyFile>,
    /// The policies of commits, by their blobs.
    parsed: RefCell<OidMap<Oid, PolicyFile>>,
    progress: Box<dyn Fn(usize, usize) + Sync>,
}

impl Project {
    pub fn load(repo: Rc<Repo>, store: &Store) -> Result<Self> {
        Ok(Self {
            local: store.local().clone(),
            now: env::now(),
            identity: Identity::find(&repo),
            settings: store.read(|view| view.settings())?,
            trunk: OnceCell::new(),
            policy: OnceCell::new(),
            parsed: RefCell::default(),
            progress: Box::new(|_, _| ()),
            repo,
        })
    }

    /// Forgets the trunk, the policy and the worktree's names, which may have changed.
    pub fn reload(&mut self, store: &Store) -> Result<()> {
        self.identity.reload(&self.repo);
        self.settings = store.read(|view| view.settings())?;
        self.trunk.take();
        self.policy.take();
        Ok(())
    }

    /// None if no branch is clearly the trunk, or if this clone has no remote for it.
    pub fn trunk(&self) -> Result<Option<Trunk>> {
        self.trunk.get_or_init(|| Trunk::find(&self.repo, &self.settings)).clone()
    }

    /// The branch of this name beside the trunk, or with no name the trunk itself.
    pub fn target(&self, name: Option<&str>) -> Result<Trunk> {
        let trunk = self.require_trunk()?;
        let Some(name) = name.filter(|&name| name != trunk.branch) else { return Ok(trunk) };
        // The name comes from the board, and may be anything.
        if !git::is_valid_name(name) {
            return Ok(Trunk { branch: name.to_owned(), tip: None, ..trunk });
        }
        Trunk::on(&self.repo, trunk.remote, name.to_owned())
    }

    /// The tip of [`Self::target`], which this clone must have.
    pub fn require_target_tip(&self, name: Option<&str>) -> Result<Oid> {
        let Some(name) = name else { return self.require_trunk_tip() };
        let target = self.target(Some(name))?;
        target.tip.ok_or_else(|| {
            let message = format!("the card's target, {}, is not in this clone", target.name());
            Error::new(Code::NoTrunk, message).hint(
                "`git fetch` brings it once it is pushed; \
                 `git board edit ID --target BRANCH` chooses another",
            )
        })
    }

    pub fn require_trunk(&self) -> Result<Trunk> {
        self.trunk()?.ok_or_else(|| self.lacking_trunk_remote().unwrap_or_else(Trunk::missing))
    }

    /// What to do, if the trunk is in a repository that this clone has no remote for.
    pub fn lacking_trunk_remote(&self) -> Option<Error> {
        Trunk::lacking_remote(&self.repo, &self.settings)
    }

    /// The trunk's remote, if that is another repository than the board's.
    pub fn upstream(&self) -> Result<Option<TrunkRemote>> {
        let remote = self.trunk()?.and_then(|trunk| trunk.remote);
        let described = remote.map(|remote| describe_remote(&self.repo, &remote));
        Ok(described.filter(|remote| remote.address.is_some()))
    }

    /// The event that tells other clones where this one finds the trunk, if `settings` lack that.
    pub fn trunk_record(&self, settings: &BoardSettings) -> Result<Option<Action>> {
        if settings.remote.is_some() {
            return Ok(None);
        }
        let Some(Trunk { branch, .. }) = self.trunk()? else { return Ok(None) };
        let remote = self.upstream()?;
        let is_news = settings.trunk.is_none() || remote.is_some();
        let over = settings.stamp.clone();
        Ok(is_news.then(|| Action::Trunk { branch, remote, found: over.is_some(), over }))
    }

    /// As [`Self::trunk_record`], where nobody asked for it.
    ///
    /// Once a board is published, one clone's stray `git push -u` must not move everybody's trunk.
    /// So from then on only a remote called `upstream` is recorded.
    pub fn unasked_trunk_record(&self, settings: &BoardSettings) -> Result<Option<Action>> {
        let record = self.trunk_record(settings)?;
        if let Some(Action::Trunk { remote: Some(remote), over: Some(_), .. }) = &record
            && remote.name != UPSTREAM
            && is_board_published(&self.repo)?
        {
            return Ok(None);
        }
        Ok(record)
    }

    /// Whether somebody chose the trunk. Otherwise it is meant to be the default branch.
    pub fn is_trunk_chosen(&self) -> bool {
        self.settings.is_chosen
    }

    /// The trunk's commit, if there is a trunk and this clone has it.
    pub fn trunk_tip(&self) -> Result<Option<Oid>> {
        Ok(self.trunk()?.and_then(|trunk| trunk.tip))
    }

    pub fn require_trunk_tip(&self) -> Result<Oid> {
        let trunk = self.require_trunk()?;
        trunk.tip.ok_or_else(|| {
            Error::new(Code::NoTrunk, format!("the trunk, {}, has no commit here", trunk.name()))
                .hint("commit or fetch it first")
        })
    }

    /// The policy in the trunk's commit, so that a branch cannot change what judges it. Only while
    /// the trunk has none does the working copy's count.
    pub fn policy_file(&self) -> &PolicyFile {
        self.policy.get_or_init(|| match self.policy_on_trunk() {
            PolicyFile::Absent => PolicyFile::in_working_copy(&self.repo),
            on_trunk => on_trunk,
        })
    }

    /// The policy, or the reason why it cannot be read.
    pub fn policy(&self) -> Result<Rc<Policy>> {
        self.policy_file().policy()
    }

    /// Whether what programs print may go on the board. The working copy's policy has no say, and
    /// neither has one that cannot be read.
    pub fn shares_output(&self) -> bool {
        self.policy_on_trunk().policy().is_ok_and(|policy| policy.evidence.share_output)
    }

    pub fn policy_on_trunk(&self) -> PolicyFile {
        match self.trunk() {
            Ok(Some(trunk)) if let Some(tip) = trunk.tip => {
                with_remedy(self.policy_in(tip, &trunk.name()), &trunk.name())
            }
            Ok(_) => PolicyFile::Absent,
            Err(error) => PolicyFile::Unreadable(error),
        }
    }

    /// The policy in any commit. `place` names the commit in errors.
    pub fn policy_in(&self, commit: Oid, place: &str) -> PolicyFile {
        let entry = match self.repo.entry(commit, &FILE.into()) {
            Ok(Some(entry)) => entry,
            Ok(None) => return PolicyFile::Absent,
            Err(error) => return PolicyFile::Unreadable(error),
        };
        if let Some(valid) = self.parsed.borrow().get(&entry.id) {
            return valid.clone();
        }
        let file = PolicyFile::in_entry(&self.repo, entry, place);
        if matches!(file, PolicyFile::Valid(_)) {
            self.parsed.borrow_mut().insert(entry.id, file.clone());
        }
        file
    }

    pub fn actor(&self) -> String {
        self.identity.actor(&self.repo)
    }

    pub fn act_as(&mut self, actor: &str) {
        self.identity.act_as(actor);
    }

    /// This worktree's names on the board, unless it has never written.
    pub fn worktree(&self) -> Option<&Names> {
        self.identity.worktree()
    }

    /// Whether this worktree has claimed the card.
    pub fn has_claimed(&self, card: &Card) -> bool {
        card.state.is_claimed() && self.worktree().is_some_and(|names| names.holds(card))
    }

    /// The cards that this worktree has claimed.
    pub fn claimed(&self, view: &View<'_>) -> Result<Vec<Card>> {
        self.worktree().map_or(Ok(Vec::new()), |names| view.claimed_by(names))
    }

    /// The cards that were claimed in the same worktree as `card`, itself included.
    pub fn claimed_with(&self, view: &View<'_>, card: &Card) -> Result<Vec<Card>> {
        if self.has_claimed(card) {
            return self.claimed(view);
        }
        view.claimed_in(card.claim.as_ref().and_then(|claim| claim.worktree.as_deref()))
    }

    /// The card that this worktree claimed last.
    pub fn last_card(&self) -> Option<CardId> {
        self.local.last_card(&self.worktree()?.current).load()
    }

    /// The author of what this process merely notices, which is no sign of a worker's life.
    pub fn observer(&self) -> Result<Author> {
        self.identity.observer(&self.repo)
    }

    /// The author of what this worktree does.
    pub fn worker(&self) -> Result<Author> {
        self.identity.worker(&self.repo)
    }

    /// Has long searches tell `progress` how many of how many steps they have done.
    pub fn report_progress_to(&mut self, progress: Box<dyn Fn(usize, usize) + Sync>) {
        self.progress = progress;
    }

    pub fn progress(&self) -> Progress<'_> {
        &*self.progress
    }
}

/// Adds what to do about a policy on the trunk that cannot be read.
fn with_remedy(file: PolicyFile, trunk: &str) -> PolicyFile {
    let PolicyFile::Unreadable(error) = &file else { return file };
    PolicyFile::Unreadable(if file.is_missing() {
        Error::new(Code::CannotTell, format!("{FILE} on {trunk} is not in this clone"))
            .hint(format!("`git show {trunk}:{FILE}` fetches it"))
    } else {
        let mend = error.hint.clone().unwrap_or_else(|| format!("correct {FILE}"));
        error.clone().hint(format!(
            "{mend}; put that on {trunk} with plain git, since `done` and `land` need it"
        ))
    })
}
