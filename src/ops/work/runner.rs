//! Watching the board, and handing out jobs.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::context::{Context, Job, Message, Outcome};
use super::notify::{self, Need};
use super::options::{Options, SlotLine, Summary, Update};
use super::publish::Publisher;
use super::slot::Slot;
use super::slot_state::SlotState;
use super::survey::{self, Survey, Waiting, survey};
use super::{card, chores, pulls, review};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::evidence::{Cancel, Signals, tag_commands};
use crate::fleet::pace::{self, Pause};
use crate::fleet::setbacks::Setbacks;
use crate::fleet::tree::Watchdog;
use crate::git::Oid;
use crate::model::rules::readiness::is_exhausted;
use crate::model::{CardId, EventId, Time, token};
use crate::ops::{Board, Notice, WarnOnError, state, sync};

/// How often to look at this clone, and how often to ask the remote.
const LOOK: Duration = Duration::from_millis(250);
const SYNC: Duration = Duration::from_secs(15);
/// After this, a red trunk and cards that could not land are tried again.
const RETRY: Duration = Duration::from_secs(300);
/// How long agents have to finish after Ctrl-C.
const WIND_DOWN: Duration = Duration::from_secs(15);
/// A person is told of a usage limit that is to last this long.
const LONG_LIMIT: Duration = Duration::from_secs(10 * 60);

pub fn work(
    board: &mut Board,
    options: &Options<'_>,
    show: &mut dyn FnMut(Update<'_>),
) -> Result<Summary> {
    sync::fetch_in_passing(board)?;
    if let Some(absence) = board.absence() {
        return Err(absence);
    }
    board.project.require_trunk_tip()?;
    let policy = board.project.policy()?;
    let mut warnings = options.agent.check(&board.project.repo)?;
    if options.land && policy.gates.is_empty() && options.reviewer.is_none() {
        warnings.push(
            "With no gate and no --reviewer, a card lands only once somebody has passed it.".into(),
        );
    }
    warnings.into_iter().for_each(|warning| board.notify(Notice::Info(warning)));
    board.project.local.expire_logs();

    let signals = Signals::take_over();
    let (sender, messages) = mpsc::channel();
    let tag = format!("{}.", token(&[b"runner", &env::entropy()?]));
    let _watchdog = Watchdog::start(&tag)?;
    let user = board.project.actor();
    let context = Context {
        options,
        user,
        tag,
        sender,
        tokens: 0.into(),
        is_winding_down: false.into(),
        histories: Default::default(),
    };
    notify::begin(&context, board)?;
    let mut slots = Slot::take(&context, board, options.slots)?;
    for unused in slots.split_off(options.slots).iter().filter(|slot| slot.recover(&context)) {
        card::abandon(&context, unused).warn_on_error(board);
    }
    let state =
        |slot: &Slot| SlotState { has_card_left: slot.recover(&context), ..Default::default() };
    let states = slots.iter().map(state).collect();
    let memory = Memory { stuck_before: survey::stuck(board)?, ..Memory::default() };
    Ok(std::thread::scope(|scope| {
        let runner = Runner {
            context: &context,
            scope,
            board,
            show,
            slots: &slots,
            states,
            running: Vec::new(),
            summary: Summary::default(),
            memory,
        };
        runner.run(&messages, &signals)
    }))
}

/// What keeps the runner from repeating itself. Losing it costs a little work.
#[derive(Default)]
struct Memory {
    /// The board's and the trunk's tips at the last survey.
    tips: Option<(Option<Oid>, Option<Oid>)>,
    /// A claim was tried on the board as it is, and no card could be had.
    is_claiming_fruitless: bool,
    /// The submissions that have been given to the reviewer, since the last sync that found none running.
    reviewed: HashSet<EventId>,
    offered: Option<Offer>,
    /// The submissions that were stuck when the run began, and that it has yet to try once.
    stuck_before: HashSet<EventId>,
    pulls: pulls::Schedule,
    synced: Option<Instant>,
    /// No other job has ended since the last sync began.
    is_synced: bool,
    trunk_tested: Option<Instant>,
    limited_until: Option<Instant>,
    limits_in_a_row: u32,
    setbacks: Setbacks,
    /// What needs a person besides the cards.
    own_needs: Vec<Need>,
    is_notifying_due: bool,
    pause: Option<Pause>,
    interrupted: Option<Instant>,
    publisher: Publisher,
}

/// What was last given to the queue.
struct Offer {
    /// Each submission, with the number of its card's reviews.
    submissions: Vec<(EventId, usize)>,
    tip: Option<Oid>,
    at: Instant,
}

struct Runner<'scope, 'env> {
    context: &'env Context<'env>,
    scope: &'scope Scope<'scope, 'env>,
    board: &'scope mut Board,
    show: &'scope mut dyn FnMut(Update<'_>),
    slots: &'env [Slot],
    states: Vec<SlotState>,
    running: Vec<(Job, Cancel)>,
    summary: Summary,
    memory: Memory,
}

impl<'env> Runner<'_, 'env> {
    fn run(mut self, messages: &Receiver<Message>, signals: &Signals) -> Summary {
        let mut has_job_ended = true;
        loop {
            self.heed(signals.count());
            if let Err(error) = self.look(has_job_ended) {
                self.stop_for(error);
            }
            self.draw();
            if self.running.is_empty() && self.is_over() {
                break;
            }
            has_job_ended = false;
            let deadline = Instant::now() + LOOK;
            while !has_job_ended
                && let Some(left) = deadline.checked_duration_since(Instant::now())
                && let Ok(message) = messages.recv_timeout(left)
            {
                has_job_ended = self.receive(message);
            }
        }
        messages.try_iter().for_each(|message| _ = self.receive(message));
        self.finish()
    }

    fn is_winding_down(&self) -> bool {
        self.context.is_winding_down.load(Ordering::SeqCst)
    }

    fn will_resume(&self) -> bool {
        match self.memory.pause {
            Some(Pause::Budget) => false,
            Some(Pause::UsageLimit) => true,
            _ => self.context.options.wait,
        }
    }

    fn is_over(&self) -> bool {
        let is_waiting = self.memory.setbacks.is_waiting() || self.memory.pulls.is_worth_waiting();
        self.is_winding_down() || !(self.will_resume() || is_waiting)
    }

    fn say(&self, message: impl Into<String>) {
        self.board.notify(Notice::Info(message.into()));
    }

    /// The first signal lets agents finish for a while. The second stops them at once.
    fn heed(&mut self, signals: usize) {
        if signals == 0 {
            return;
        }
        if !self.summary.was_interrupted {
            self.summary.was_interrupted = true;
            self.context.is_winding_down.store(true, Ordering::SeqCst);
            let seconds = WIND_DOWN.as_secs();
            self.say(format!(
                "Winding down: agents have {seconds} seconds, or until another Ctrl-C."
            ));
        }
        if signals > 1
            || self.memory.interrupted.get_or_insert_with(Instant::now).elapsed() >= WIND_DOWN
        {
            self.running.iter().for_each(|(_, cancel)| cancel.cancel());
        }
    }

    /// Starts no more jobs, and lets those that are running end.
    fn stop_for(&mut self, error: Error) {
        self.context.is_winding_down.store(true, Ordering::SeqCst);
        self.summary.error.get_or_insert(error);
    }

    fn draw(&mut self) {
        self.board
            .take_notices()
            .into_iter()
            .for_each(|notice| (self.show)(Update::Notice(notice)));
        let lines: Vec<SlotLine> = self.states.iter().map(SlotState::line).collect();
        self.memory.publisher.update(&self.board.project.local, self.slots, &lines);
        (self.show)(Update::Slots(&lines));
    }

    /// Returns whether a job has ended.
    fn receive(&mut self, message: Message) -> bool {
        match message {
            Message::Notice(notice) => (self.show)(Update::Notice(notice)),
            Message::Claimed { slot, card, title, worktree } => {
                self.states[slot].take(card, title, worktree)
            }
            Message::Doing { slot, activity } => {
                // A spare slot, whose card is only being given back, has no line.
                if let Some(state) = self.states.get_mut(slot) {
                    state.activity = activity;
                }
            }
            Message::Ran => self.summary.runs += 1,
            Message::Spent { tokens, cost } => {
                self.summary.tokens = self.summary.tokens.saturating_add(tokens);
                if let Some(cost) = cost {
                    *self.summary.cost.get_or_insert(0.0) += cost;
                }
            }
            Message::Ended(job, result) => {
                self.end(job, result);
                return true;
            }
        }
        false
    }

    fn end(&mut self, job: Job, result: Result<Outcome>) {
        self.running.retain(|(running, _)| *running != job);
        if let Job::Slot(index) = job {
            self.states[index] =
                SlotState { has_card_left: result.is_err(), ..SlotState::default() };
        }
        let memory = &mut self.memory;
        if job == Job::Land {
            memory.pulls.end_round();
        }
        memory.is_notifying_due |= job != Job::Notify;
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(_) if self.summary.was_interrupted => return,
            Err(error) => return self.note_error(job, error),
        };
        let is_routine = matches!(job, Job::Sync | Job::Notify);
        if !is_routine && !matches!(outcome, Outcome::NothingReady | Outcome::Unreviewable) {
            memory.is_synced = false;
            memory.setbacks.note_success();
        }
        match outcome {
            Outcome::NothingReady => memory.is_claiming_fruitless = true,
            Outcome::Submitted => {
                self.summary.submitted += 1;
                memory.limits_in_a_row = 0;
                memory.setbacks.note_try(None);
            }
            Outcome::FailedTry { suspect } => {
                self.summary.failed_tries += 1;
                if let Some(cards) = memory.setbacks.note_try(suspect).cloned() {
                    self.stop_for_suspects(cards);
                }
            }
            Outcome::Limited(until) => {
                memory.reviewed.clear();
                self.wait_out_limit(until);
            }
            Outcome::Landed(cards) => self.summary.landed += cards,
            Outcome::Unreviewable | Outcome::Other => {}
        }
    }

    /// Waits a while before it starts another job, or ends the run.
    fn note_error(&mut self, job: Job, error: Error) {
        self.memory.offered.take_if(|_| job == Job::Land);
        let is_outage = matches!(error.code, Code::Remote | Code::Busy);
        let has_lasted = self.memory.setbacks.note_error(is_outage, Instant::now());
        let is_fatal = matches!(error.code, Code::Agent | Code::Setup | Code::NewerFormat);
        if is_fatal || has_lasted && !(is_outage && self.context.options.wait) {
            self.stop_for(error);
        } else {
            self.board.notify(Notice::Warning(error));
        }
    }

    /// Ends the run before a faulty agent uses up every card's tries, and puts back those that it has.
    fn stop_for_suspects(&mut self, cards: impl IntoIterator<Item = CardId>) {
        let message = "card after card fails before its work is even committed";
        let logs = self.board.project.local.logs_dir();
        let hint = format!("check the agent and `git commit`; the logs are in {}", logs.display());
        self.stop_for(Error::new(Code::Agent, message).hint(hint));
        for id in cards {
            if self.board.card(id.as_str()).is_ok_and(|card| is_exhausted(&card)) {
                let reason = Some("other cards failed in the same way");
                state::reopen(self.board, Some(id.as_str()), reason).warn_on_error(self.board);
            }
        }
    }

    fn wait_out_limit(&mut self, until: Option<Time>) {
        let memory = &mut self.memory;
        let now = env::now();
        let wait = match until.filter(|&until| until > now) {
            Some(until) => Duration::from_secs(until.since(now).0.into()),
            // Several agents report the same limit.
            None if memory.limited_until.is_some_and(|until| until > Instant::now()) => return,
            None => pace::wait_for_limit(memory.limits_in_a_row),
        };
        memory.limits_in_a_row += 1;
        memory.limited_until = memory.limited_until.max(Some(Instant::now() + wait));
    }

    /// Surveys the board if anything may have changed, and starts what can be started.
    fn look(&mut self, has_job_ended: bool) -> Result<()> {
        let trunk = self.board.project.require_trunk()?.ref_name();
        let tips = Some((self.board.store.tip()?, self.board.project.repo.read_ref(&trunk)?));
        let has_changed = std::mem::replace(&mut self.memory.tips, tips) != tips;
        let now = Instant::now();
        let has_limit_ended = self.memory.limited_until.take_if(|until| *until <= now).is_some()
            | self.memory.setbacks.end_wait(now);
        let is_sync_due = self.memory.synced.get_or_insert_with(Instant::now).elapsed() >= SYNC;
        if is_sync_due && !self.is_running(Job::Sync) {
            self.start_sync();
        }
        let is_round_due = self.memory.pulls.is_due() && !self.is_running(Job::Land);
        if !has_changed && !has_job_ended && !has_limit_ended && !is_round_due {
            return Ok(());
        }
        self.memory.is_claiming_fruitless &= !has_changed;
        self.board.catch_up_again()?;
        let is_saving_work = self.stop_agents_without_a_card()?;
        if !self.is_winding_down() {
            let survey = survey(self.board, self.context.options, &self.memory.stuck_before)?;
            if !self.memory.setbacks.is_waiting() {
                self.start_jobs(&survey, is_saving_work);
            }
            self.memory.is_notifying_due |= has_changed;
            self.notify(&survey);
        }
        if self.running.is_empty() && !self.memory.is_synced {
            self.start_sync();
        }
        Ok(())
    }

    /// Somebody may have dropped a card, taken it or answered its question. Returns whether any slot
    /// has such a card. Until that slot has saved its work, no other may take the card.
    fn stop_agents_without_a_card(&mut self) -> Result<bool> {
        let mut has_any = false;
        for (job, cancel) in &self.running {
            if let Job::Slot(index) = *job
                && self.states[index].has_lost_card(self.board)?
            {
                cancel.cancel();
                has_any = true;
            }
        }
        Ok(has_any)
    }

    fn is_running(&self, job: Job) -> bool {
        self.running.iter().any(|(running, _)| *running == job)
    }

    fn start(
        &mut self,
        job: Job,
        run: impl FnOnce(&'env Context<'env>) -> Result<Outcome> + Send + 'env,
    ) {
        let context = self.context;
        let cancel = Cancel::default();
        self.running.push((job, cancel.clone()));
        let tag = match job {
            Job::Slot(index) => self.slots[index].tag.clone(),
            _ => context.tag.clone(),
        };
        self.scope.spawn(move || {
            let _installed = cancel.install();
            tag_commands(tag);
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(context)));
            let result =
                result.unwrap_or_else(|_| Err(Error::new(Code::Internal, "a job crashed")));
            context.send(Message::Ended(job, result));
        });
    }

    fn start_sync(&mut self) {
        self.memory.synced = Some(Instant::now());
        self.memory.is_synced = true;
        self.memory.is_claiming_fruitless = false;
        if self.running.is_empty() {
            self.memory.reviewed.clear();
        }
        let busy = self.slots.iter().filter(|slot| self.states[slot.index].is_working());
        let busy: Vec<_> = busy.collect();
        self.start(Job::Sync, move |context| chores::sync(context, &busy));
    }

    fn free_slot(&self) -> Option<&'env Slot> {
        self.slots.iter().find(|slot| !self.is_running(Job::Slot(slot.index)))
    }

    fn start_work(&mut self, slot: &'env Slot, may_claim: bool) {
        self.states[slot.index] = SlotState { is_claiming: true, ..SlotState::default() };
        self.start(Job::Slot(slot.index), move |context| card::work(context, slot, may_claim));
    }

    fn start_jobs(&mut self, survey: &Survey, is_saving_work: bool) {
        self.watch_red_trunk(survey);
        let pause = self.pause(survey);
        let may_claim = pause.is_none() && !self.memory.is_claiming_fruitless && !is_saving_work;
        for slot in self.slots {
            if self.states[slot.index].has_card_left && !self.is_running(Job::Slot(slot.index)) {
                self.start_work(slot, false);
            }
        }
        let is_idle =
            !(may_claim && survey.ready > 0) && self.states.iter().all(SlotState::is_idle);
        self.start_reviews(survey.to_review.iter().filter(|it| it.is_own || is_idle));
        let to_land: Vec<_> = survey.to_land.iter().filter(|it| it.is_own || is_idle).collect();
        self.start_round(survey.pulls.clone().unwrap_or_default(), &to_land);
        if survey.pulls.is_none() {
            self.start_landing(to_land, survey.tip);
        }
        if may_claim {
            let claiming = self.states.iter().filter(|state| state.is_claiming).count();
            for _ in claiming..survey.ready {
                let Some(slot) = self.free_slot() else { break };
                self.start_work(slot, true);
            }
        }
    }

    fn watch_red_trunk(&mut self, survey: &Survey) {
        if survey.red_trunk.is_none() {
            self.memory.trunk_tested = None;
        } else if self.memory.trunk_tested.is_none_or(|tested| tested.elapsed() >= RETRY)
            && !self.is_running(Job::TestTrunk)
        {
            self.memory.trunk_tested = Some(Instant::now());
            self.start(Job::TestTrunk, chores::test_trunk);
        }
    }

    /// Why no ready card is to be taken. A change of reason is told.
    fn pause(&mut self, survey: &Survey) -> Option<Pause> {
        let options = self.context.options;
        let pause = pace::pause(pace::Facts {
            tokens: self.context.tokens.load(Ordering::SeqCst),
            budget: options.budget,
            is_limited: self.memory.limited_until.is_some(),
            is_trunk_red: survey.red_trunk.is_some(),
            awaiting_review: survey.awaiting_review,
            most_awaiting_review: options.most_awaiting_review,
        });
        let is_review_limited = self.memory.limited_until.is_some() && !survey.to_review.is_empty();
        let pause = match pause {
            Some(Pause::Budget) => pause,
            _ if is_review_limited => Some(Pause::UsageLimit),
            _ => pause.filter(|_| survey.ready > 0),
        };
        if std::mem::replace(&mut self.memory.pause, pause) != pause {
            self.summary.stopped = pause.map(|pause| pause.to_string());
            if let Some(pause) = pause {
                self.say(format!("Taking no new cards: {pause}."));
            }
        }
        pause
    }

    fn start_reviews<'a>(&mut self, waiting: impl Iterator<Item = &'a Waiting>) {
        let reviewer = self.context.options.reviewer.as_ref();
        let Some(reviewer) = reviewer.filter(|_| self.memory.limited_until.is_none()) else {
            return;
        };
        for Waiting { card, submission, .. } in waiting {
            let Some(slot) = self.free_slot() else { break };
            if !self.is_being_worked_on(&card.id) && self.memory.reviewed.insert(submission.clone())
            {
                self.memory.stuck_before.remove(submission);
                let card = card.clone();
                self.states[slot.index].take(card.id.clone(), card.title.clone(), None);
                self.start(Job::Slot(slot.index), move |context| {
                    review::review(context, slot, reviewer, &card)
                });
            }
        }
    }

    /// An agent that submits its card itself may go on changing it.
    fn is_being_worked_on(&self, card: &CardId) -> bool {
        self.states.iter().any(|state| state.has(card))
    }

    /// Where cards land through pull requests, a round with the forge takes the place of landing.
    fn start_round(&mut self, mut watched: Vec<pulls::Watched>, to_land: &[&Waiting]) {
        watched.retain(|it| !self.is_being_worked_on(&it.card));
        let is_watched = |id: &_| watched.iter().any(|it| it.card == *id);
        let to_land: Vec<_> =
            to_land.iter().map(|it| it.card.id.clone()).filter(is_watched).collect();
        self.memory.pulls.note(watched);
        let keeps_runner = self.will_resume() || !self.states.iter().all(SlotState::is_idle);
        if !self.is_running(Job::Land)
            && let Some(watched) = self.memory.pulls.begin(&to_land, keeps_runner)
        {
            watched.iter().for_each(|it| _ = self.memory.stuck_before.remove(&it.submission));
            let cards: Vec<_> = watched.into_iter().map(|it| it.card).collect();
            let warnings = self.memory.pulls.warnings.clone();
            self.start(Job::Land, move |context| pulls::round(context, &cards, to_land, &warnings));
        }
    }

    fn start_landing(&mut self, mut waiting: Vec<&Waiting>, tip: Option<Oid>) {
        waiting.retain(|it| !self.is_being_worked_on(&it.card.id));
        let submissions: Vec<_> =
            waiting.iter().map(|it| (it.submission.clone(), it.card.reviews.len())).collect();
        let is_repeat = self.memory.offered.as_ref().is_some_and(|earlier| {
            earlier.tip == tip
                && submissions.iter().all(|it| earlier.submissions.contains(it))
                && earlier.at.elapsed() < RETRY
        });
        if waiting.is_empty() || is_repeat || self.is_running(Job::Land) {
            return;
        }
        submissions.iter().for_each(|(id, _)| _ = self.memory.stuck_before.remove(id));
        self.memory.offered = Some(Offer { submissions, tip, at: Instant::now() });
        let cards = waiting.iter().map(|it| it.card.id.clone()).collect();
        self.start(Job::Land, move |context| chores::land(context, cards));
    }

    fn notify(&mut self, survey: &Survey) {
        // A trunk that is being tested again may turn out not to be red.
        if self.context.options.notify.is_none() || self.is_running(Job::TestTrunk) {
            return;
        }
        let red_trunk = survey.red_trunk.as_ref().map(|run| {
            let text = format!("The trunk is red; `git board output --event {run}` shows how");
            Need::of_runner("red trunk", text)
        });
        let is_long = |until: &Instant| *until >= Instant::now() + LONG_LIMIT;
        let limit = self.memory.limited_until.filter(is_long).map(|_| {
            Need::of_runner("limit", "The agent has hit a limit, or cannot reach its model".into())
        });
        self.memory.own_needs = red_trunk.into_iter().chain(limit).collect();
        if !self.is_running(Job::Notify) && std::mem::take(&mut self.memory.is_notifying_due) {
            let own = self.memory.own_needs.clone();
            self.start(Job::Notify, move |context| {
                context.at_home(&context.user, |board| notify::tell_news(context, board, own))?;
                Ok(Outcome::Other)
            });
        }
    }

    fn finish(mut self) -> Summary {
        let own = std::mem::take(&mut self.memory.own_needs);
        notify::tell_news(self.context, self.board, own).warn_on_error(self.board);
        let attention = notify::attention(self.context, self.board).warn_on_error(self.board);
        self.summary.landed += self.memory.pulls.count_landed(self.board);
        self.summary.attention_total = attention.map_or(0, |cards| cards.len());
        if self.summary.error.is_none() && !self.summary.was_interrupted {
            self.summary.error = self.memory.pulls.silence();
        }
        let error = self.summary.error.as_ref().map(ToString::to_string);
        if let Some(reason) = error.or(self.summary.stopped.clone())
            && let Some(command) = &self.context.options.notify
        {
            let need = Need::of_runner("end", format!("`git board work` has stopped: {reason}"));
            notify::call(command, &need).warn_on_error(self.board);
        }
        self.draw();
        self.summary
    }
}
