//! Watching the board, and handing out jobs.

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;
use std::time::{Duration, Instant};

use super::context::{Context, Job, Message, Outcome};
use super::notify::{self, Need};
use super::options::{Options, SlotLine, Summary, Update};
use super::slot::{Slot, SlotState};
use super::survey::{Survey, Waiting, survey};
use super::{card, chores, pulls, review};
use crate::env;
use crate::error::{Code, Error, Result};
use crate::evidence::{Cancel, Signals};
use crate::fleet::pace::{self, Pause};
use crate::fleet::tree::Watchdog;
use crate::git::Oid;
use crate::model::{EventId, Time, token};
use crate::ops::{Board, Notice, WarnOnError, sync};

/// How often to look at this clone, and how often to ask the remote.
const LOOK: Duration = Duration::from_millis(250);
const SYNC: Duration = Duration::from_secs(15);
/// After this, a red trunk and cards that could not land are tried again.
const RETRY: Duration = Duration::from_secs(300);
/// How long agents have to finish after Ctrl-C.
const WIND_DOWN: Duration = Duration::from_secs(15);
/// The run ends when this many jobs in a row have failed for no fault of a card.
const MOST_ERRORS: usize = 3;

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
    let context =
        Context { options, user, tag, sender, tokens: 0.into(), is_winding_down: false.into() };
    let mut slots = Slot::take(&context, board, options.slots)?;
    for unused in slots.split_off(options.slots).iter().filter(|slot| slot.worktree().is_some()) {
        card::abandon(&context, unused).warn_on_error(board);
    }
    let states = slots.iter().map(|slot| SlotState::of(&context, slot)).collect();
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
            memory: Memory::default(),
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
    landed: Option<Offer>,
    pulls: pulls::Schedule,
    synced: Option<Instant>,
    /// No other job has ended since the last sync began.
    is_synced: bool,
    trunk_tested: Option<Instant>,
    limited_until: Option<Instant>,
    limits_in_a_row: u32,
    errors_in_a_row: usize,
    pause: Option<Pause>,
    interrupted: Option<Instant>,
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

    fn is_over(&self) -> bool {
        let will_resume = match self.memory.pause {
            Some(Pause::Budget) => false,
            Some(Pause::UsageLimit) => true,
            _ => self.context.options.wait,
        };
        self.is_winding_down() || !will_resume && !self.memory.pulls.is_worth_waiting()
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
            Message::Ran(run) => {
                self.summary.runs += 1;
                self.summary.tokens = self.summary.tokens.saturating_add(run.tokens());
                if let Some(cost) = run.cost {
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
        let outcome = match result {
            Ok(outcome) => outcome,
            Err(_) if self.summary.was_interrupted => return,
            Err(error) => {
                memory.errors_in_a_row += 1;
                memory.landed.take_if(|_| job == Job::Land);
                let is_fatal = matches!(error.code, Code::Agent | Code::Setup | Code::NewerFormat);
                if is_fatal || memory.errors_in_a_row >= MOST_ERRORS {
                    return self.stop_for(error);
                }
                return self.board.notify(Notice::Warning(error));
            }
        };
        if job != Job::Sync && !matches!(outcome, Outcome::NothingReady | Outcome::Unreviewable) {
            memory.is_synced = false;
            memory.errors_in_a_row = 0;
        }
        match outcome {
            Outcome::NothingReady => memory.is_claiming_fruitless = true,
            Outcome::Submitted => {
                self.summary.submitted += 1;
                memory.limits_in_a_row = 0;
            }
            Outcome::FailedTry => self.summary.failed_tries += 1,
            Outcome::Limited(until) => self.wait_out_limit(until),
            Outcome::Landed(cards) => self.summary.landed += cards,
            Outcome::Unreviewable | Outcome::Other => {}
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
        let has_limit_ended =
            self.memory.limited_until.take_if(|until| *until <= Instant::now()).is_some();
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
            let survey = survey(self.board, self.context.options)?;
            self.start_jobs(&survey, is_saving_work);
            self.notify(&survey)?;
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
        self.scope.spawn(move || {
            let _installed = cancel.install();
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

    fn start_work(&mut self, slot: &'env Slot) {
        self.states[slot.index] = SlotState { is_claiming: true, ..SlotState::default() };
        self.start(Job::Slot(slot.index), move |context| card::work(context, slot));
    }

    fn start_jobs(&mut self, survey: &Survey, is_saving_work: bool) {
        self.watch_red_trunk(survey);
        let pause = self.pause(survey);
        let may_claim = pause.is_none() && !self.memory.is_claiming_fruitless && !is_saving_work;
        for slot in self.slots {
            if self.states[slot.index].has_card_left {
                self.start_work(slot);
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
                self.start_work(slot);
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
        let pause = pause.filter(|&pause| survey.ready > 0 || pause == Pause::Budget);
        if std::mem::replace(&mut self.memory.pause, pause) != pause {
            self.summary.stopped = pause.map(|pause| pause.to_string());
            if let Some(pause) = pause {
                self.say(format!("Taking no new cards: {pause}."));
            }
        }
        pause
    }

    fn start_reviews<'a>(&mut self, waiting: impl Iterator<Item = &'a Waiting>) {
        let Some(command) = &self.context.options.reviewer else { return };
        for Waiting { card, submission, .. } in waiting {
            let Some(slot) = self.free_slot() else { break };
            if !self.is_being_worked_on(&card.id) && self.memory.reviewed.insert(submission.clone())
            {
                let card = card.clone();
                self.states[slot.index].take(card.id.clone(), card.title.clone(), None);
                self.start(Job::Slot(slot.index), move |context| {
                    review::review(context, slot, command, &card)
                });
            }
        }
    }

    /// An agent that submits its card itself may go on changing it.
    fn is_being_worked_on(&self, card: &crate::model::CardId) -> bool {
        self.states.iter().any(|state| state.has(card))
    }

    /// Where cards land through pull requests, a round with the forge takes the place of landing.
    fn start_round(&mut self, mut watched: Vec<pulls::Watched>, to_land: &[&Waiting]) {
        watched.retain(|it| !self.is_being_worked_on(&it.card));
        let is_watched = |id: &_| watched.iter().any(|it| it.card == *id);
        let to_land: Vec<_> =
            to_land.iter().map(|it| it.card.id.clone()).filter(is_watched).collect();
        self.memory.pulls.note(watched);
        if !self.is_running(Job::Land)
            && let Some(cards) = self.memory.pulls.begin(&to_land)
        {
            let warnings = self.memory.pulls.warnings.clone();
            self.start(Job::Land, move |context| pulls::round(context, &cards, to_land, &warnings));
        }
    }

    fn start_landing(&mut self, mut waiting: Vec<&Waiting>, tip: Option<Oid>) {
        waiting.retain(|it| !self.is_being_worked_on(&it.card.id));
        let submissions: Vec<_> =
            waiting.iter().map(|it| (it.submission.clone(), it.card.reviews.len())).collect();
        let is_repeat = self.memory.landed.as_ref().is_some_and(|earlier| {
            earlier.tip == tip
                && submissions.iter().all(|it| earlier.submissions.contains(it))
                && earlier.at.elapsed() < RETRY
        });
        if waiting.is_empty() || is_repeat || self.is_running(Job::Land) {
            return;
        }
        self.memory.landed = Some(Offer { submissions, tip, at: Instant::now() });
        let cards = waiting.iter().map(|it| it.card.id.clone()).collect();
        self.start(Job::Land, move |context| chores::land(context, cards));
    }

    fn notify(&mut self, survey: &Survey) -> Result<()> {
        // A trunk that is being tested again may turn out not to be red.
        if self.context.options.notify.is_none() || self.is_running(Job::TestTrunk) {
            return Ok(());
        }
        let needs = notify::news(self.context, self.board, survey.red_trunk.as_ref())?;
        self.tell(needs);
        Ok(())
    }

    fn tell(&self, needs: Vec<Need>) {
        let context = self.context;
        let Some(command) = context.options.notify.as_ref().filter(|_| !needs.is_empty()) else {
            return;
        };
        self.scope.spawn(move || {
            for error in needs.iter().filter_map(|need| notify::call(command, need).err()) {
                context.send(Message::Notice(Notice::Warning(error)));
            }
        });
    }

    fn finish(mut self) -> Summary {
        let attention = notify::attention(self.context, self.board).warn_on_error(self.board);
        self.summary.attention_total = attention.map_or(0, |cards| cards.len());
        let error = self.summary.error.as_ref().map(ToString::to_string);
        if let Some(reason) = error.or(self.summary.stopped.clone()) {
            self.tell(vec![Need::of_runner(format!("`git board work` has stopped: {reason}"))]);
        }
        self.draw();
        self.summary
    }
}
