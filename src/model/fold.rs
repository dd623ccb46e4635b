//! The fold: how one event changes one card.
//!
//! An event's outcome depends only on the earlier events of its own card, so the index can refold
//! a card alone. No time decides whether an event applies.

use std::collections::HashSet;
use std::hash::Hash;

use super::rules::{review, rework, state};
use super::{
    Action, Attempt, Awaits, Card, CardId, Claim, Conflict, Delivery, Draft, EarlierWork, Event,
    EventId, Evidence, FailedLanding, Field, Fingerprint, ForgeReport, List, Observation, Observed,
    PullState, Reported, Review, SentBack, Sha, Stage, Start, State, Stranded, Submission, Submit,
    TrunkRemote, Work,
};

/// Whether an event applied, or why it did not.
pub type FoldResult = Result<(), String>;

/// What the board itself records.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct BoardSettings {
    pub trunk: Option<String>,
    /// Where the trunk is, if the board says.
    pub remote: Option<TrunkRemote>,
    /// The trunk replaced the one that the first write found, so it need not be the default branch.
    pub is_chosen: bool,
    /// The event that chose the trunk.
    pub stamp: Option<EventId>,
}

const UNKNOWN: &str = "this version does not know the event";

fn require(condition: bool, otherwise: impl FnOnce() -> String) -> FoldResult {
    if condition { Ok(()) } else { Err(otherwise()) }
}

/// Applies an event that names no card.
pub fn apply_to_board(settings: &mut BoardSettings, event: &Event) -> FoldResult {
    let (branch, remote, over, is_found) = match &event.action {
        Action::Trunk { branch, remote, over, found } => (branch, remote, over, *found),
        Action::Evidence(_) | Action::Finding(_) | Action::Redact { .. } => return Ok(()),
        _ => return Err(UNKNOWN.into()),
    };
    if *over != settings.stamp {
        let current = settings.trunk.as_deref().unwrap_or_default();
        let address = |remote: &Option<TrunkRemote>| remote.as_ref()?.address.clone();
        let is_same_place = remote.is_none() || address(remote) == address(&settings.remote);
        return require(current == branch && is_same_place, || {
            format!("the trunk is already {current}")
        });
    }
    *settings = BoardSettings {
        trunk: Some(branch.clone()),
        remote: remote.clone(),
        is_chosen: if is_found { settings.is_chosen } else { over.is_some() },
        stamp: Some(event.id.clone()),
    };
    Ok(())
}

/// Applies an event to its card, which does not exist before its `create`.
pub fn apply(slot: &mut Option<Card>, event: &Event) -> FoldResult {
    let Some(card) = slot else {
        let (Action::Create(draft), Some(id)) = (&event.action, &event.card) else {
            return Err("the card does not exist".into());
        };
        *slot = Some(create(id, draft, event));
        return Ok(());
    };
    let was_sent_back = rework::is_sent_back(card);
    apply_to_card(card, event)?;
    count_return(card, was_sent_back, &event.action);
    card.updated = event.at;
    // Any event from the claim's worktree renews the claim. A kind of event that format 1 cannot
    // read must never do so: a takeover names `claim.life`, so versions would disagree about the
    // owner.
    if card.is_claimed_in(event.worktree.as_deref())
        && !matches!(
            event.action,
            Action::Conflict { .. }
                | Action::SendBack { .. }
                | Action::Stuck { .. }
                | Action::Run(_)
                | Action::Forge { .. }
        )
        && let Some(claim) = &mut card.claim
    {
        claim.set_life(&event.id, event.at);
    }
    Ok(())
}

/// Counts a failed try each time that the card is sent back, or submitted with a change that has
/// failed its review. The count is taken back if the trunk proves to be at fault.
fn count_return(card: &mut Card, was_sent_back: bool, action: &Action) {
    match (was_sent_back, rework::is_sent_back(card), action) {
        (false, true, _) | (true, true, Action::Submit(Submit { follows: None, .. })) => {
            count_failed_try(card);
        }
        (true, false, action) if blames_trunk(action) => {
            card.tries = card.tries.saturating_sub(1);
            card.streak = card.streak.saturating_sub(1);
        }
        _ => {}
    }
}

fn blames_trunk(action: &Action) -> bool {
    match action {
        Action::Evidence(run) => run.stage == Stage::Trunk,
        Action::Forge { report, .. } => report.state == PullState::RedBase,
        _ => false,
    }
}

fn create(id: &CardId, draft: &Draft, event: &Event) -> Card {
    let draft = draft.clone();
    Card {
        id: id.clone(),
        state: State::Open,
        owner: None,
        priority: draft.priority.unwrap_or(Card::DEFAULT_PRIORITY).min(Card::LOWEST_PRIORITY),
        title: draft.title,
        labels: draft.labels,
        body: draft.body,
        after: draft.after,
        parent: draft.parent,
        scope: draft.scope,
        criteria: draft.criteria,
        related: draft.related,
        discovered_from: draft.discovered_from,
        duplicate_of: draft.duplicate_of,
        due: draft.due,
        defer: draft.defer,
        size: draft.size,
        workflow: draft.workflow,
        target: draft.target,
        assignee: draft.assignee,
        source: draft.source,
        extra: draft.extra,
        step: None,
        tries: 0,
        streak: 0,
        created: event.at,
        updated: event.at,
        reason: None,
        claim: None,
        deliveries: Vec::new(),
        reviews: Vec::new(),
        attempt: None,
        resume: None,
        awaits: None,
        stranded: Vec::new(),
        stamp: event.id.clone(),
        edits: Default::default(),
    }
}

fn apply_to_card(card: &mut Card, event: &Event) -> FoldResult {
    use State::{Dropped, Held, Open, Started, Submitted};
    let state = card.state;
    match &event.action {
        Action::Create(_) => Err("the card already exists".into()),
        Action::Trunk { .. } | Action::Redact { .. } | Action::Unknown => Err(UNKNOWN.into()),
        Action::Note { .. } | Action::Finding(_) | Action::Waive(_) | Action::Run(_) => Ok(()),
        Action::Evidence(run) => {
            record_merge_run(card, run, event);
            Ok(())
        }
        Action::Conflict { submission, paths, .. } => {
            let conflict = Conflict { paths: paths.clone(), event: event.id.clone() };
            waiting_submission(card, submission)?.conflict = Some(conflict);
            Ok(())
        }
        Action::SendBack { submission, reason } => {
            let submission = waiting_submission(card, submission)?;
            submission.sent_back =
                Some(SentBack { reason: reason.clone(), event: event.id.clone() });
            submission.conflict = None;
            Ok(())
        }
        Action::Stuck { submission, reason } => {
            waiting_submission(card, submission)?.stuck = Some(reason.clone());
            Ok(())
        }
        Action::Review { head, print, passed, .. } => {
            add_review(card, head, *print, *passed, event)
        }
        Action::Close { over, reason, .. } => {
            end_claim(card, over, !state.is_finished(), State::Closed, Some(reason), event)
        }
        Action::Edit { field, over } => edit(card, field, over.as_ref(), event),
        Action::EditList { list, add, remove } => {
            card.edits.insert(list.to_string(), event.id.clone());
            if matches!(list, List::After | List::Scope | List::Criteria) {
                card.streak = 0;
            }
            edit_list(card, *list, add, remove)
        }
        Action::Start(start) => claim_card(card, start, event),
        Action::Renew { claim, seen } => {
            current_claim(card, claim)?.set_life(&event.id, seen.unwrap_or(event.at));
            Ok(())
        }
        Action::Step(step) => step.apply(&mut card.step),
        Action::Progress { work, .. } if matches!(state, Held | Open) => {
            record_late_work(card, work)
        }
        Action::Progress { claim, work } => {
            let claim = current_claim(card, claim)?;
            claim.progress = Some(event.id.clone());
            claim.branch.clone_from(&work.branch);
            claim.head = Some(work.head.clone());
            if let Some(submission) = card.last_submission_mut() {
                submission.outdated = true;
            }
            Ok(())
        }
        Action::Submit(submit) => {
            submit_work(card, submit, event).inspect_err(|_| record_stranded(card, submit, event))
        }
        Action::Observe(seen) => observe(card, seen, event),
        Action::PullRequest { submission, pull } => {
            let refusal = wrong_state(card);
            let mut submissions =
                card.deliveries.iter_mut().filter_map(|delivery| delivery.submission.as_mut());
            let current = submissions.find(|current| current.id == *submission).ok_or(refusal)?;
            current.pull = Some(pull.clone());
            Ok(())
        }
        Action::Forge { submission, report } => record_report(card, submission, report, event),
        Action::Hold { over, reason, question } => {
            let allowed = matches!(state, Open | Started | Submitted | Held | State::Reverted);
            let is_by_worker = card.is_claimed_in(event.worktree.as_deref());
            end_claim(card, over, allowed, Held, Some(reason), event)?;
            if *question {
                card.awaits = Some(Awaits::Answer);
            } else if is_by_worker {
                card.awaits = Some(Awaits::Person);
            }
            Ok(())
        }
        Action::Release { over, failed, red_trunk, .. } => {
            end_claim(card, over, matches!(state, Started | Submitted | Held), Open, None, event)?;
            card.awaits = red_trunk.then_some(Awaits::GreenTrunk);
            if *failed {
                count_failed_try(card);
            } else if state == Held {
                card.streak = 0;
            }
            Ok(())
        }
        Action::Drop { over, reason } => {
            end_claim(card, over, !state.is_finished(), Dropped, Some(reason), event)
        }
        Action::Reopen { over, .. } => {
            end_claim(card, over, !matches!(state, Open | Started), Open, None, event)?;
            card.streak = 0;
            Ok(())
        }
    }
}

/// Why an event that needs another state does not apply.
fn wrong_state(card: &Card) -> String {
    format!("the card is {}", card.state_in_words())
}

/// The submission that the card waits with, if `id` names it.
fn waiting_submission<'a>(card: &'a mut Card, id: &EventId) -> Result<&'a mut Submission, String> {
    let refusal = wrong_state(card);
    let is_submitted = card.state == State::Submitted;
    card.submission_mut().filter(|current| is_submitted && current.id == *id).ok_or(refusal)
}

/// Keeps on the submission whether the gates last passed on its merge with the trunk.
fn record_merge_run(card: &mut Card, run: &Evidence, event: &Event) {
    let Some(submission) = card.submission_mut().filter(|_| run.judges_its_tree()) else { return };
    if run.stage == Stage::Merge {
        submission.conflict = None;
        submission.sent_back = None;
    }
    match (run.stage, &mut submission.failed_landing) {
        (Stage::Merge, failure) if run.passed => *failure = None,
        (Stage::Merge, failure) => {
            let gate = run.name().to_owned();
            *failure =
                Some(FailedLanding { gate, evidence: event.id.clone(), trunk_is_red: false });
        }
        (Stage::Trunk, Some(failure)) if failure.gate == run.name() => {
            failure.trunk_is_red = !run.passed
        }
        _ => {}
    }
}

/// Records a review against the fingerprint of the change that it is of.
///
/// A failure applies even if other work was submitted while the reviewer read, since that work
/// must then wait for a new review. A pass applies while the same change is submitted.
fn add_review(
    card: &mut Card,
    head: &Sha,
    print: Option<Fingerprint>,
    passed: bool,
    event: &Event,
) -> FoldResult {
    require(!card.is_worked_by(&event.actor), || "a worker cannot review their own card".into())?;
    let reviewed = card
        .submissions()
        .find(|submission| submission.head == *head || Some(submission.print) == print);
    let change = match (reviewed, print) {
        (Some(submission), _) => submission.print,
        (None, Some(print)) if !passed => print,
        (None, _) => return Err(format!("{} is not the submitted head", head.short())),
    };
    if let Some(submission) = card.submission_mut() {
        submission.stuck = None;
    }
    card.reviews.retain(|earlier| earlier.print != change || earlier.actor != event.actor);
    card.reviews.push(Review {
        actor: event.actor.clone(),
        head: head.clone(),
        passed,
        print: change,
        format_1: print.is_none(),
        pull: None,
    });
    Ok(())
}

/// Keeps the forge's report on the submission, and makes its reviews those of that pull request.
fn record_report(card: &mut Card, id: &EventId, report: &ForgeReport, event: &Event) -> FoldResult {
    let refusal = wrong_state(card);
    let is_waiting = matches!(card.state, State::Submitted | State::Landed);
    let submission =
        card.submission_mut().filter(|it| is_waiting && it.id == *id).ok_or(refusal)?;
    // A second clone may have heard the same. The first event keeps its place.
    if submission.report() != Some(report) {
        submission.forge = Some(Reported { event: event.id.clone(), report: report.clone() });
        submission.stuck = None;
    }
    let given = report.reviews.iter().map(|review| Review {
        actor: review.by.clone(),
        head: review.head.clone(),
        passed: review.passed,
        print: review.print,
        format_1: false,
        pull: Some(report.number),
    });
    let mut given: Vec<_> = given.collect();
    card.reviews.retain(|review| review.pull != Some(report.number) || given.contains(review));
    given.retain(|review| !card.reviews.contains(review));
    card.reviews.extend(given);
    Ok(())
}

fn set_state(card: &mut Card, state: State, event: &Event) {
    card.state = state;
    card.stamp = event.id.clone();
    card.reason = None;
    card.awaits = None;
}

fn edit(card: &mut Card, field: &Field, over: Option<&EventId>, event: &Event) -> FoldResult {
    let name = field.name();
    require(card.edits.get(name) == over, || format!("another edit of the {name} came first"))?;
    card.set(field.clone());
    if matches!(field, Field::Title(_) | Field::Body(_)) {
        card.streak = 0;
    }
    card.edits.insert(name.to_owned(), event.id.clone());
    Ok(())
}

fn edit_list(card: &mut Card, list: List, add: &[String], remove: &[String]) -> FoldResult {
    fn update<T: TryFrom<String> + Clone + Eq + Hash>(
        set: &mut Vec<T>,
        add: &[String],
        remove: &[String],
    ) {
        let parse = |text: &String| T::try_from(text.clone()).ok();
        let remove: HashSet<T> = remove.iter().filter_map(parse).collect();
        set.retain(|item| !remove.contains(item));
        let mut present: HashSet<T> = set.iter().cloned().collect();
        set.extend(add.iter().filter_map(parse).filter(|item| present.insert(item.clone())));
    }
    match list {
        List::Labels => update(&mut card.labels, add, remove),
        List::After => update(&mut card.after, add, remove),
        List::Related => update(&mut card.related, add, remove),
        List::DiscoveredFrom => update(&mut card.discovered_from, add, remove),
        List::DuplicateOf => update(&mut card.duplicate_of, add, remove),
        List::Criteria => update(&mut card.criteria, add, remove),
        List::Scope => update(&mut card.scope, add, remove),
    }
    Ok(())
}

fn claim_card(card: &mut Card, start: &Start, event: &Event) -> FoldResult {
    let has_seen_state = card.stamp == start.over;
    let has_seen_life = card.claim.as_ref().map(|claim| &claim.life) == start.life.as_ref();
    let is_free = match card.state {
        State::Open => true,
        State::Held | State::Reverted => has_seen_state,
        State::Started => has_seen_state && has_seen_life,
        _ => false,
    };
    require(is_free, || wrong_state(card))?;
    if card.state == State::Started {
        let is_restart =
            card.is_claimed_in(event.worktree.as_deref()) && card.is_worked_by(&event.actor);
        if is_restart {
            // Dropping the claim here keeps it from being remembered as an earlier attempt.
            card.claim = None;
        } else {
            count_failed_try(card);
        }
    }
    clear_claim(card);
    set_state(card, State::Started, event);
    card.owner = Some(event.actor.clone());
    card.claim = Some(Claim {
        id: event.id.clone(),
        actor: event.actor.clone(),
        worktree: event.worktree.clone(),
        branch: start.branch.clone(),
        base: event.origin.clone(),
        trunk: start.trunk.clone(),
        at: event.at,
        lease: start.lease,
        life: event.id.clone(),
        alive: event.at,
        sighting: None,
        progress: None,
        head: None,
    });
    Ok(())
}

fn current_claim<'a>(card: &'a mut Card, id: &EventId) -> Result<&'a mut Claim, String> {
    let refusal = wrong_state(card);
    let is_claimed = card.state.is_claimed();
    card.claim.as_mut().filter(|claim| is_claimed && claim.id == *id).ok_or(refusal)
}

/// A worker's last changes may be committed only after it has held its card, as with a question.
fn record_late_work(card: &mut Card, work: &Work) -> FoldResult {
    let refusal = wrong_state(card);
    let attempt =
        card.attempt.as_mut().filter(|it| it.branch.is_some() && it.branch == work.branch);
    attempt.ok_or(refusal)?.head = Some(work.head.clone());
    let sent_back = rework::is_rework(card);
    card.resume =
        Some(EarlierWork { branch: work.branch.clone(), head: work.head.clone(), sent_back });
    Ok(())
}

fn submit_work(card: &mut Card, submit: &Submit, event: &Event) -> FoldResult {
    let place = match submit.follows.as_ref().or(submit.replaces.as_ref()) {
        Some(earlier) => {
            let place =
                card.deliveries.iter().position(|delivery| delivery.is_described_by(earlier));
            place.ok_or_else(|| wrong_state(card))?
        }
        None => place_for_new_work(card),
    };
    let replaced = card.deliveries.get(place);
    let followed = replaced
        .and_then(|delivery| delivery.submission.as_ref())
        .filter(|_| submit.follows.is_some());
    if submit.follows.is_some() {
        require(replaced.is_some_and(|delivery| delivery.state() == State::Submitted), || {
            wrong_state(card)
        })?;
    }
    let is_newest = place + 1 >= card.deliveries.len();
    let was_earlier = replaced.is_some_and(Delivery::has_more);
    let target =
        replaced.filter(|_| was_earlier).map_or(&card.target, |delivery| &delivery.target).clone();
    // An amend or a rebase keeps the actor and the time of the submission that it follows.
    let (actor, at) = followed.map_or((&event.actor, event.at), |s| (&s.actor, s.at));
    let work = &submit.work;
    // What the forge said of a head holds when that head is submitted again.
    let same_head = replaced
        .and_then(|delivery| delivery.submission.as_ref())
        .filter(|earlier| earlier.head == work.head && earlier.pr == submit.pr);
    let submission = Submission {
        id: event.id.clone(),
        actor: actor.clone(),
        at,
        branch: work.branch.clone(),
        head: work.head.clone(),
        commits: work.commits.len(),
        print: work.print,
        failed_landing: None,
        conflict: None,
        sent_back: None,
        stuck: None,
        pr: submit.pr,
        pull: followed.or(same_head).and_then(|s| s.pull.clone()),
        forge: same_head.and_then(|s| s.forge.clone()),
        fetched: submit.fetched || same_head.is_some_and(|s| s.fetched),
        told: work.told,
        proof: submit.proof.clone(),
        unproven: submit.unproven,
        more: submit.more || !is_newest,
        outdated: false,
    };
    let claim = current_claim(card, &submit.claim)?;
    // The claim describes the work after every delivery that has more to follow.
    if is_newest && (!was_earlier || submit.follows.is_none()) {
        claim.progress = None;
        claim.branch.clone_from(&work.branch);
        claim.head = Some(work.head.clone()).filter(|_| !submission.more);
    }
    let delivery = Delivery { submission: Some(submission), observation: None, target };
    match card.deliveries.get_mut(place) {
        Some(replaced) => *replaced = delivery,
        None => card.deliveries.push(delivery),
    }
    card.stranded.retain(|stranded| stranded.head != work.head);
    card.resume = None;
    set_state(card, state::of_deliveries(&card.deliveries), event);
    Ok(())
}

/// New work takes the place of the last delivery, or comes after it if that said that more would follow.
fn place_for_new_work(card: &Card) -> usize {
    card.deliveries.len() - usize::from(card.last_delivery().is_some())
}

/// Lists a displaced submission on the card, unless the same head is submitted there anyway.
fn record_stranded(card: &mut Card, submit: &Submit, event: &Event) {
    let work = &submit.work;
    if submit.follows.is_none() && card.submissions().all(|submission| submission.head != work.head)
    {
        card.stranded.retain(|old| (&old.actor, &old.branch) != (&event.actor, &work.branch));
        card.stranded.push(Stranded {
            actor: event.actor.clone(),
            branch: work.branch.clone(),
            head: work.head.clone(),
        });
    }
}

/// Records an observation on the delivery whose work it saw. Unsubmitted work gets a delivery.
fn observe(card: &mut Card, seen: &Observation, event: &Event) -> FoldResult {
    let index = card.deliveries.iter().position(|delivery| delivery.is_described_by(&seen.subject));
    let is_progress = card.progress() == Some(&seen.subject);
    require(index.is_some() || is_progress, || wrong_state(card))?;
    let index = index.unwrap_or(place_for_new_work(card));
    let delivery = card.deliveries.get(index);
    let previous = delivery.and_then(|delivery| delivery.observation.as_ref());
    let has_seen_previous = previous.map(|observed| &observed.id) == seen.supersedes.as_ref();
    require(has_seen_previous, || wrong_state(card))?;
    match seen.state {
        State::Done => {
            let submission = delivery.and_then(|delivery| delivery.submission_named(&seen.subject));
            let submission = submission.ok_or_else(|| wrong_state(card))?;
            // The observer may not have had a review that was published first.
            let reviews = review::of_format_2(card, submission.print);
            require(!reviews.objects(), || "a failed review stands against it".into())?;
        }
        State::Landed | State::Reverted => {}
        _ => return Err(wrong_state(card)),
    }
    if index == card.deliveries.len() {
        card.deliveries.push(Delivery { target: card.target.clone(), ..Delivery::default() });
    }
    if is_progress {
        card.resume = None;
    }
    card.deliveries[index].observation =
        Some(Observed { id: event.id.clone(), seen: seen.clone() });
    match (state::of_deliveries(&card.deliveries), &mut card.claim) {
        // The card is between deliveries, and this only says more of one that had landed.
        (State::Started, _) if matches!(card.state, State::Started | State::Open | State::Held) => {
        }
        (State::Started, None) => set_state(card, State::Open, event),
        (State::Started, Some(claim)) => {
            // The lease did not run while the delivery waited. An observer whose clock is behind
            // must not date this before the landing.
            claim.set_life(&claim.life.clone(), event.at.max(seen.committed));
            set_state(card, State::Started, event);
        }
        (state, _) => set_state(card, state, event),
    }
    Ok(())
}

/// Ends the card's claim and gives it `state`, if `over` is still the event that set its state.
fn end_claim(
    card: &mut Card,
    over: &EventId,
    allowed: bool,
    state: State,
    reason: Option<&String>,
    event: &Event,
) -> FoldResult {
    require(allowed && card.stamp == *over, || wrong_state(card))?;
    clear_claim(card);
    if state.is_finished() {
        card.deliveries.clear();
    }
    set_state(card, state, event);
    card.reason = reason.cloned();
    Ok(())
}

fn count_failed_try(card: &mut Card) {
    card.tries = card.tries.saturating_add(1);
    card.streak = (card.streak + 1).min(Card::MOST_TRIES);
}

/// Clears the claim, the owner and the deliveries. The claim is remembered as the last attempt. Of
/// several deliveries, those that are done stay, and the next claim continues after them.
fn clear_claim(card: &mut Card) {
    let sent_back = rework::is_rework(card);
    card.resume = card.earlier_work().map(|work| EarlierWork { sent_back, ..work });
    if let Some(Claim { actor, branch, head, .. }) = card.claim.take() {
        let waiting = card.deliveries.iter().rfind(|delivery| delivery.state() == State::Submitted);
        let head = head.or(waiting.and_then(|it| Some(it.submission.as_ref()?.head.clone())));
        card.attempt = Some(Attempt { actor, branch, head });
    }
    card.owner = None;
    let has_several = card.deliveries.iter().any(Delivery::has_more);
    card.deliveries.retain(|delivery| has_several && delivery.state() == State::Done);
    if let Some(last) = card.last_submission_mut() {
        last.more = true;
    }
}
