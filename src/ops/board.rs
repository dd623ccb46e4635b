//! An open board, on which every operation works.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::{Code, Error, Result};
use crate::git::{Network, Repo};
use crate::model::masked::MASK;
use crate::model::rules::lease::is_renewal_due;
use crate::model::secrets::Masked;
use crate::model::text::{cycle_in_words, some_of};
use crate::model::{Action, Card, CurrentCard, EventId, Flag, FlagKind, State, Time, plan};
use crate::observe::{self, Moved, Remark, Report, clocks, cycles};
use crate::project::{Project, bare_flag_flipped};
use crate::store::local::worktree;
use crate::store::{Author, FoldProgress, Joined, Record, Store, Transaction};
use crate::sync::{Link, Syncer, background};

/// Something that happened beside the operation that was asked for.
#[derive(Debug)]
pub enum Notice {
    Moved(Box<Moved>),
    /// Another clone's events changed whether this one applies.
    Changed(Box<Record>),
    Flagged(Box<Flag>),
    /// The card's work is on the local trunk, which has not been pushed.
    Unpushed(Box<CurrentCard>),
    /// The card's submission followed its branch, or fell behind it.
    Tracked(Box<CurrentCard>),
    /// A side effect failed, and the operation went on.
    Warning(Error),
    Info(String),
}

/// A project and its store, for the length of one command.
///
/// An operation that may write takes `&mut Board`. The closure of [`Self::write`] therefore cannot
/// use the board. It is given the [`Project`] and the transaction, and reads through those.
pub struct Board {
    pub(super) project: Project,
    pub(super) store: Store,
    /// A new worktree is for an agent that may edit only below the current folder.
    pub(super) nests_worktrees: bool,
    /// The command is `work` itself.
    pub(super) is_runner: bool,
    notices: RefCell<Vec<Notice>>,
}

/// For a side effect, whose failure must not fail the operation.
pub(super) trait WarnOnError<T> {
    fn warn_on_error(self, board: &Board) -> Option<T>;
}

impl<T> WarnOnError<T> for Result<T> {
    fn warn_on_error(self, board: &Board) -> Option<T> {
        self.map_err(|error| board.notify(Notice::Warning(error))).ok()
    }
}

impl Board {
    /// Opens the board as it is stored. Most callers go on to [`Self::catch_up`].
    pub fn open(repo: Repo) -> Result<Self> {
        let repo = Rc::new(repo);
        Self::around(Store::open(repo.clone())?, repo)
    }

    fn around(store: Store, repo: Rc<Repo>) -> Result<Self> {
        let project = Project::load(repo, &store)?;
        let mut board = Self {
            project,
            store,
            nests_worktrees: false,
            is_runner: false,
            notices: RefCell::default(),
        };
        board.update_sightings();
        Ok(board)
    }

    /// Whether the caller is an agent in a slot of `work`.
    pub(super) fn is_for_agent_in_slot(&self) -> bool {
        !self.is_runner && self.project.repo.is_linked() && self.project.local.is_slot_in_use()
    }

    /// Refuses an agent in a slot of `work` what only the runner or a person may do.
    pub(super) fn refuse_in_slot(&self, what: &str) -> Result<()> {
        if !self.is_for_agent_in_slot() {
            return Ok(());
        }
        let message = format!("an agent that `git board work` runs may not {what}");
        Err(Error::new(crate::error::Code::WrongState, message)
            .hint("do the card's work, or hand it to a person with `git board ask QUESTION`"))
    }

    /// The board of the repository that git would use in the current directory.
    pub fn discover() -> Result<Self> {
        Self::open(Repo::discover()?)
    }

    /// As [`Self::discover`], for a user who watches. Folding a long log tells `folding`, and a long
    /// search of the trunk tells `searching`, how many of how many steps it has done.
    pub fn discover_reporting(
        folding: FoldProgress,
        searching: Box<dyn Fn(usize, usize) + Sync>,
    ) -> Result<Self> {
        let repo = Rc::new(Repo::discover()?);
        let mut board = Self::around(Store::open_reporting(repo.clone(), folding)?, repo)?;
        board.project.report_progress_to(searching);
        Ok(board)
    }

    /// Has new worktrees made below the current folder, where an agent that runs there may edit.
    pub fn keep_worktrees_in_workspace(&mut self) {
        self.nests_worktrees = true;
    }

    /// When the command began.
    pub fn now(&self) -> Time {
        self.project.now
    }

    /// Who is acting.
    pub fn actor(&self) -> String {
        self.project.actor()
    }

    /// The pager that git would run, if any.
    pub fn pager(&self) -> Option<String> {
        self.project.repo.pager()
    }

    /// The editor that git would run. Unless `or_default`, only one that the user has named.
    pub fn editor(&self, or_default: bool) -> Option<String> {
        self.project.repo.editor(or_default)
    }

    /// Joins what `git fetch` brought, and observes what the trunk gained. A failure is only a notice.
    pub fn catch_up(&mut self) {
        if let Some(alarm) = bare_flag_flipped(&self.project.repo) {
            self.notify(Notice::Warning(alarm));
        }
        self.join_fetched().warn_on_error(self);
        self.observe_in_passing(observe::Options::default());
    }

    /// As [`Self::catch_up`], for a command that has been running for a while.
    pub(super) fn catch_up_again(&mut self) -> Result<()> {
        self.project.now = crate::env::now();
        self.project.repo.refresh();
        self.store.refresh()?;
        self.reload()?;
        self.catch_up();
        Ok(())
    }

    /// Reads the trunk and the policy again, after something that may have changed them.
    pub(super) fn reload(&mut self) -> Result<()> {
        self.project.reload(&self.store)?;
        self.update_sightings();
        Ok(())
    }

    /// A clone that cannot write goes by the claims' own dates, and `doctor` names those that are ahead.
    fn update_sightings(&mut self) {
        if self.store.is_writable() {
            clocks::update_sightings(&self.project, &mut self.store).warn_on_error(self);
        }
    }

    /// Lets a partial clone fetch the files that it lacks, for the rest of the command.
    pub(super) fn fetch_missing_objects(&mut self, network: Network) -> Result<()> {
        if self.project.repo.fetch_missing_objects(network) {
            // The policy may have been found missing already.
            self.reload()?;
        }
        Ok(())
    }

    /// As [`Self::fetch_missing_objects`], unless the board is offline. For a command that needs the
    /// content of files, and that a person or an agent asked for.
    pub fn allow_fetching(&mut self) -> Result<()> {
        if self.is_offline() { Ok(()) } else { self.fetch_missing_objects(Network::Attended) }
    }

    /// Runs the observer, and returns the cards that it moved and flagged. Its other remarks become notices.
    pub(super) fn observe(&mut self, options: observe::Options) -> Result<Report> {
        let mut report = Report::default();
        let result = observe::observe(&self.project, &mut self.store, options, &mut report);
        self.tell(std::mem::take(&mut report.remarks));
        if report.has_renewed {
            self.push_in_background().warn_on_error(self);
        }
        result.map(|()| report)
    }

    /// As [`Self::observe`], where all that it finds, and a failure too, become notices.
    pub(super) fn observe_in_passing(&mut self, options: observe::Options) {
        let Some(report) = self.observe(options).warn_on_error(self) else { return };
        for moved in report.moved {
            self.notify(Notice::Moved(Box::new(moved)));
        }
        for flag in report.flags.into_iter().filter(|flag| flag.kind != FlagKind::CannotTell) {
            self.notify(Notice::Flagged(Box::new(flag)));
        }
    }

    pub(super) fn tell(&self, remarks: Vec<Remark>) {
        for remark in remarks {
            self.notify(match remark {
                Remark::Warning(error) => Notice::Warning(error),
                Remark::Plan { cards, reopened, reason } => {
                    let verb = if reopened { "Reopened" } else { "Closed" };
                    Notice::Info(format!("{verb} {}: {reason}", some_of(cards)))
                }
            });
        }
    }

    pub(super) fn join_fetched(&mut self) -> Result<()> {
        let Some(link) = self.link()? else { return Ok(()) };
        let joined = self.syncer(&link).catch_up().map_err(|error| match error.code {
            Code::ReadOnly => Error {
                message: format!("the fetched events of {} are not shown: {error}", link.remote),
                ..error
            },
            _ => error,
        })?;
        if joined.arrived > 0 {
            self.reload()?;
        }
        self.report_changes(&joined);
        Ok(())
    }

    /// Tells of the events that lost a race to those that arrived, and of any cycle that they made.
    pub(super) fn report_changes(&self, joined: &Joined) {
        if joined.arrived > 0 {
            self.warn_of_new_cycles("edits in two clones");
        }
        for record in joined.changed.iter().filter(|record| is_somebodys_loss(record)) {
            self.notify(Notice::Changed(Box::new(record.clone())));
        }
        self.report_lost_to_copies(joined);
        self.report_removed(joined);
    }

    /// Names every event that a join took words from, although nobody had redacted that event.
    pub(super) fn report_removed(&self, joined: &Joined) {
        let all = |ids: &[EventId]| ids.iter().map(EventId::as_str).collect::<Vec<_>>().join(", ");
        if !joined.blanked.is_empty() {
            let events = all(&joined.blanked);
            self.notify(Notice::Info(format!(
                "The removed text is blanked in event {events} too."
            )));
        }
        if !joined.dropped_held.is_empty() {
            self.notify(Notice::Info(format!("Left out event {}.", all(&joined.dropped_held))));
        }
    }

    pub(super) fn report_lost_to_copies(&self, joined: &Joined) {
        for id in &joined.lost_to_copies {
            let message = format!(
                "{id} is no longer claimed here: a copy of its worktree, \
                 such as another machine from the same image, went on with it first"
            );
            let hint = format!(
                "if that copy is gone, `git board release {id} --force` frees the card to be started again"
            );
            self.notify(Notice::Warning(Error::new(Code::Claimed, message).hint(hint)));
        }
    }

    pub(super) fn warn_of_new_cycles(&self, cause: &str) {
        for cycle in cycles::find_new(&self.store).warn_on_error(self).unwrap_or_default() {
            let warning = Error::new(
                Code::Cycle,
                format!("{cause} made a cycle: {}", cycle_in_words(&cycle)),
            );
            self.notify(Notice::Warning(
                warning.hint("break it with `git board edit ID --remove-after ID`"),
            ));
        }
    }

    pub(super) fn notify(&self, notice: Notice) {
        self.notices.borrow_mut().push(notice);
    }

    /// Says that some of what was typed is not on the board, if anything was masked.
    pub(super) fn warn_of_masking(&self, masked: &Masked) {
        if !masked.is_empty() {
            let message = format!("masked {}; the board has {MASK} instead", some_of(masked));
            let hint = "if that was no secret, write it again in another form";
            self.notify(Notice::Warning(Error::new(Code::InvalidInput, message).hint(hint)));
        }
    }

    /// The notices since the last call.
    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.take()
    }

    /// Where the board would be shared, if the repository has a remote.
    pub(super) fn link(&self) -> Result<Option<Link>> {
        Link::find(&self.project.repo, self.project.local.name())
    }

    pub(super) fn require_link(&self) -> Result<Link> {
        Link::require(&self.project.repo, self.project.local.name())
    }

    /// The link, if the board is shared through it, even while it is offline.
    pub(super) fn shared_link(&self) -> Result<Option<Link>> {
        Ok(self.link()?.filter(|link| link.is_shared(&self.project.repo)))
    }

    /// The link, if the board may use the network without being asked to.
    pub(super) fn online_link(&self) -> Result<Option<Link>> {
        Ok(self.shared_link()?.filter(|_| !self.is_offline()))
    }

    pub(super) fn is_offline(&self) -> bool {
        self.project.repo.config_flag("board.offline") == Some(true)
    }

    pub(super) fn syncer<'a>(&'a mut self, link: &'a Link) -> Syncer<'a> {
        Syncer::new(&self.project, &mut self.store, link)
    }

    /// Sends a shared board's new events, if a push is due, without waiting long for the remote.
    pub(super) fn push_in_background(&self) -> Result<()> {
        self.push_with(background::push)
    }

    /// As [`Self::push_in_background`], if other clones would soon take this worktree's claims for dead.
    pub(super) fn push_renewals(&self) -> Result<()> {
        self.push_with(background::push_renewals)
    }

    pub(super) fn push_with(
        &self,
        push: fn(&Project, &Store, &Link) -> Result<String>,
    ) -> Result<()> {
        if let Some(link) = self.online_link()? {
            for line in push(&self.project, &self.store, &link)?.lines() {
                self.notify(Notice::Info(line.to_owned()));
            }
        }
        Ok(())
    }

    /// Writes as this worktree, which is a sign of life for every claim that it has.
    pub(super) fn write<T>(
        &mut self,
        mut decide: impl FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let author = self.project.worker()?;
        let result = self.write_as(&author, |project, transaction| {
            let decided = decide(project, transaction)?;
            for card in project.claimed(&transaction.view()?)? {
                // Since this command began, another's join may have shown the claim to be a copy's.
                if let Some(renewal) = renewal_due(&card, author.at)
                    && worktree::holds(project.repo.git_dir(), &card)
                {
                    transaction.push(&card.id, renewal)?;
                }
            }
            Ok(decided)
        })?;
        self.push_renewals().warn_on_error(self);
        Ok(result)
    }

    /// Writes one event as this worktree, and returns the card as it leaves it.
    pub(super) fn append(&mut self, card: &Card, action: Action) -> Result<CurrentCard> {
        Ok(self.write(|_, transaction| transaction.push(&card.id, action.clone()))?.at(self.now()))
    }

    /// The first write creates the board and records the trunk.
    pub(super) fn write_as<T>(
        &mut self,
        author: &Author,
        mut decide: impl FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let is_new = self.store.is_empty();
        let result = self.write_bare(author, |project, transaction| {
            if let Some(record) = project.unasked_trunk_record(&transaction.view()?.settings()?)? {
                transaction.push_setting(record)?;
            }
            decide(project, transaction)
        })?;
        if is_new {
            Link::set_skipping_negotiation(&self.project.repo).warn_on_error(self);
        }
        Ok(result)
    }

    /// Writes only the events that `decide` pushes.
    pub(super) fn write_bare<T>(
        &mut self,
        author: &Author,
        mut decide: impl FnMut(&Project, &mut Transaction<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let (decided, masked) = self.store.write(author, |transaction| {
            let decided = decide(&self.project, transaction)?;
            Ok((decided, transaction.masked().clone()))
        })?;
        self.warn_of_masking(&masked);
        Ok(decided)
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
}

/// The renewal of a started card's claim, if that is past half its lease.
pub(super) fn renewal_due(card: &Card, now: Time) -> Option<Action> {
    let claim = card.claim.as_ref().filter(|_| card.state == State::Started)?;
    is_renewal_due(claim, now).then(|| Action::Renew { claim: claim.id.clone(), seen: None })
}

/// Whether a changed outcome matters to a person. Observers repeat each other all the time.
pub(super) fn is_somebodys_loss(record: &Record) -> bool {
    match &record.event.action {
        Action::Observe(_)
        | Action::Progress { .. }
        | Action::Renew { .. }
        | Action::Conflict { .. }
        | Action::SendBack { .. }
        | Action::Stuck { .. }
        | Action::Forge { .. }
        | Action::PullRequest { .. } => false,
        Action::Submit(submit) => submit.follows.is_none(),
        Action::Create(draft) => draft.source.is_none(),
        Action::Start(_) => record.event.worktree.is_some(),
        Action::Close { .. } | Action::Reopen { .. } => {
            record.event.worktree.as_deref() != Some(plan::MARK)
        }
        _ => true,
    }
}
