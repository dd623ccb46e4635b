//! An open board: the repository, the store, and who is asking.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use super::{lease, plan, ready};
use crate::audit::{self, Audit, Flag, FlagKind, Moved, Trunk};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::{Repo, sha};
use crate::model::policy::Policy;
use crate::model::text::head;
use crate::model::{Action, Card, Time, limits};
use crate::store::{Author, Joined, Record, Store, Transaction, worktree};
use crate::sync::{Link, Syncer};

/// Something that happened beside the operation that was asked for.
#[derive(Debug)]
pub enum Notice {
    Moved(Box<Moved>),
    /// Another clone's events changed whether this one applies.
    Changed(Box<Record>),
    Flagged(Box<Flag>),
    /// The card's work is on the local trunk, which has not been pushed.
    Unpushed(Box<Card>),
    /// The card's submission followed its branch, or fell behind it.
    Tracked(Box<Card>),
    /// A side effect failed, and the operation went on.
    Warning(Error),
    Info(String),
}

pub struct Board {
    pub(super) repo: Rc<Repo>,
    pub(super) store: Store,
    pub now: Time,
    worktree: RefCell<Option<String>>,
    author: OnceCell<Author>,
    notices: RefCell<Vec<Notice>>,
    progress: Box<dyn Fn(usize, usize) + Sync>,
}

impl Board {
    /// Opens the board as it is stored. Most callers go on to [`Self::catch_up`].
    pub fn open(repo: Repo) -> Result<Self> {
        let repo = Rc::new(repo);
        Ok(Self {
            store: Store::open(repo.clone())?,
            now: env::now(),
            worktree: RefCell::new(worktree::name(repo.git_dir())),
            author: OnceCell::new(),
            notices: RefCell::default(),
            progress: Box::new(|_, _| ()),
            repo,
        })
    }

    /// The board of the repository that git would use in the current directory.
    pub fn discover() -> Result<Self> {
        Self::open(Repo::discover()?)
    }

    /// Has long searches tell `progress` how many of how many steps they have done.
    #[must_use]
    pub fn reporting(self, progress: Box<dyn Fn(usize, usize) + Sync>) -> Self {
        Self { progress, ..self }
    }

    /// Joins what `git fetch` brought and audits what the trunk gained. A failure is only a notice.
    pub fn catch_up(&self) {
        if let Some(alarm) = super::doctor::tripwire(&self.repo) {
            self.notify(Notice::Warning(alarm));
        }
        self.aside(self.join_fetched());
        self.observe(audit::Options::default());
    }

    /// Records what can be seen from here: landings, ticked boxes, and commits under lapsed claims.
    pub(super) fn observe(&self, options: audit::Options) {
        if self.store.is_writable() {
            self.aside(self.audit_in_passing(options));
            self.aside(lease::check_lapsed(self));
        }
    }

    pub(super) fn join_fetched(&self) -> Result<()> {
        if let Some(link) = self.link()? {
            self.report_changes(&self.with_syncer(&link, |syncer| syncer.catch_up())?);
        }
        Ok(())
    }

    pub(super) fn report_changes(&self, joined: &Joined) {
        if joined.arrived > 0 {
            self.aside(ready::note_cycles(self));
        }
        for record in joined.changed.iter().filter(|record| is_somebodys_loss(record)) {
            self.notify(Notice::Changed(Box::new(record.clone())));
        }
    }

    pub(super) fn audit_in_passing(&self, options: audit::Options) -> Result<()> {
        let Some(trunk) = self.trunk()? else { return Ok(()) };
        let report = self.with_audit(&trunk, |audit| audit.run(options))?;
        report.moved.into_iter().for_each(|moved| self.notify(Notice::Moved(Box::new(moved))));
        for flag in report.flags.into_iter().filter(|flag| flag.kind != FlagKind::CannotTell) {
            self.notify(Notice::Flagged(Box::new(flag)));
        }
        trunk.tip.map_or(Ok(()), |tip| plan::observe(self, tip))
    }

    /// Turns the failure of a side effect into a notice.
    pub(super) fn aside<T>(&self, result: Result<T>) -> Option<T> {
        let warn = |error: Error| {
            (error.code != Code::ReadOnly).then(|| self.notify(Notice::Warning(error)))
        };
        result.map_err(warn).ok()
    }

    pub(super) fn notify(&self, notice: Notice) {
        self.notices.borrow_mut().push(notice);
    }

    /// The notices since the last call.
    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.take()
    }

    pub(super) fn trunk(&self) -> Result<Option<Trunk>> {
        Trunk::find(&self.repo, self.store.read(|view| view.settings())?.trunk.as_deref())
    }

    pub(super) fn policy(&self) -> Result<Policy> {
        audit::trunk::policy(&self.repo, self.trunk()?.as_ref())
    }

    pub(super) fn link(&self) -> Result<Option<Link>> {
        Link::find(&self.repo, self.store.name())
    }

    /// The link, if the board is shared through it, even while it is offline.
    pub(super) fn sharing(&self) -> Result<Option<Link>> {
        Ok(self.link()?.filter(|link| link.is_shared(&self.repo)))
    }

    /// The link, if the board may use the network without being asked to.
    pub(super) fn shared_link(&self) -> Result<Option<Link>> {
        Ok(self.sharing()?.filter(|_| !self.is_offline()))
    }

    pub(super) fn is_offline(&self) -> bool {
        self.repo.config_flag("board.offline") == Some(true)
    }

    pub(super) fn progress(&self) -> crate::landing::Progress<'_> {
        &*self.progress
    }

    pub(super) fn with_audit<T>(&self, trunk: &Trunk, run: impl FnOnce(&Audit<'_>) -> T) -> T {
        let author = &|| self.observer();
        run(&Audit {
            repo: &self.repo,
            store: &self.store,
            trunk,
            author,
            progress: self.progress(),
        })
    }

    pub(super) fn with_syncer<T>(&self, link: &Link, run: impl FnOnce(&Syncer<'_>) -> T) -> T {
        run(&Syncer { repo: &self.repo, store: &self.store, link, author: &|| self.observer() })
    }

    /// This worktree's name on the board, unless it has never written.
    pub(super) fn worktree(&self) -> Option<String> {
        self.worktree.borrow().clone()
    }

    pub(super) fn actor(&self) -> String {
        let git_user = || self.repo.config("user.name").or_else(|| env::var("GIT_AUTHOR_NAME"));
        let actor = env::actor().or_else(git_user).filter(|name| !name.trim().is_empty());
        let actor = actor.unwrap_or_else(|| "unknown".into());
        head(&actor, limits::WORD).trim().to_owned()
    }

    /// The author of what this process merely notices, which is no sign of a worker's life.
    pub(super) fn observer(&self) -> Result<Author> {
        if let Some(author) = self.author.get() {
            return Ok(Author { at: env::now(), ..author.clone() });
        }
        let author = Author {
            actor: self.actor(),
            email: self.repo.config("user.email").unwrap_or_else(|| "git-board@invalid".into()),
            at: env::now(),
            worktree: None,
            origin: self.repo.head()?.commit.map(sha),
            entropy: env::entropy()?,
        };
        Ok(self.author.get_or_init(|| author).clone())
    }

    /// The author of what this worktree does.
    pub(super) fn worker(&self) -> Result<Author> {
        let author = self.observer()?;
        let name = self
            .worktree()
            .map_or_else(|| worktree::ensure_name(&self.repo, &author.entropy), Ok)?;
        self.worktree.replace(Some(name.clone()));
        Ok(Author { worktree: Some(name), ..author })
    }

    /// Writes as this worktree, which is a sign of life for the claims that it holds.
    pub(super) fn write<T>(
        &self,
        mut decide: impl FnMut(&mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let author = self.worker()?;
        let result = self.write_as(&author, |transaction| {
            let decided = decide(transaction)?;
            lease::renew(transaction, author.worktree.as_deref(), author.at).map(|()| decided)
        })?;
        self.aside(lease::publish(self));
        Ok(result)
    }

    /// The first write creates the board and records the trunk.
    pub(super) fn write_as<T>(
        &self,
        author: &Author,
        mut decide: impl FnMut(&mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let is_new = self.store.is_empty();
        let result = self.store.write(author, |transaction| {
            if transaction.view()?.settings()?.trunk.is_none()
                && let Some(Trunk { branch, .. }) = Trunk::find(&self.repo, None)?
            {
                transaction.push_setting(Action::Trunk { branch, over: None })?;
            }
            decide(transaction)
        })?;
        if is_new {
            self.aside(Link::spare_fetches(&self.repo));
        }
        Ok(result)
    }

    /// Why there are no cards, where the reason is that there is no board.
    pub fn absence(&self) -> Option<Error> {
        let error = Error::new(Code::NoBoard, "this repository has no board yet");
        self.store.is_empty().then(|| match self.link() {
            Ok(Some(link)) => error.hint(format!(
                "`git board init` gets {}'s if it has one; `git board add TITLE` begins one",
                link.remote
            )),
            _ => error.hint("`git board add TITLE` begins one"),
        })
    }

    pub(super) fn event(&self, id: &str) -> Result<Record> {
        let found = id
            .trim()
            .to_lowercase()
            .try_into()
            .ok()
            .map(|id| self.store.read(|view| view.event(&id)));
        found.transpose()?.flatten().ok_or_else(|| {
            Error::new(Code::InvalidInput, format!("no event has the id {id:?}"))
                .hint("`git board log --json` lists events with their ids")
        })
    }

    /// The card that a prefix of an id names, as stored: an expired claim is still a claim.
    pub(super) fn card(&self, prefix: &str) -> Result<Card> {
        self.store
            .read(|view| view.resolve(prefix))
            .map_err(|error| self.absence().unwrap_or(error))
    }
}

/// Whether a changed outcome matters to a person. Observers repeat each other all the time.
pub(super) fn is_somebodys_loss(record: &Record) -> bool {
    match &record.event.action {
        Action::Observe(_)
        | Action::Progress { .. }
        | Action::Renew { .. }
        | Action::PullRequest { .. } => false,
        Action::Submit(submit) => submit.follows.is_none(),
        Action::Create(draft) => draft.source.is_none(),
        Action::Start(_) => record.event.worktree.is_some(),
        Action::Close { .. } | Action::Reopen { .. } => {
            record.event.worktree.as_deref() != Some(crate::model::plan::MARK)
        }
        _ => true,
    }
}
