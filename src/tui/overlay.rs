//! Text that covers the columns: a card's timeline, output or diff, the slots, and the keys.

use super::diff;
use super::pane::Pane;
use crate::error::Result;
use crate::model::{Action, CardId, CurrentCard, Sha, Time};
use crate::ops::Board;
use crate::ops::diff::Options;
use crate::ops::output::{Audience, output_of};
use crate::ops::overview::{CardView, SlotStatus, card_view};
use crate::ops::report::report_on;
use crate::ops::show::show;
use crate::render::line::{Line, line};
use crate::render::story::{indented, timeline_with};
use crate::render::views::{next_step, other_details, slot_activity};
use crate::render::{self, proof};

const MAX_EVENTS: usize = 500;
/// The width of the labels of a card's details.
const LABEL: usize = 11;

const HELP: [(&str, &str); 20] = [
    ("← → Tab", "choose a column"),
    ("↑ ↓ j k", "choose a card, or scroll"),
    ("PgUp PgDn", "move ten at a time"),
    ("Home End", "go to the first or the last; also g and G"),
    ("Enter", "show the card's timeline"),
    ("o", "show the output of the card's runs"),
    ("d D", "show the card's diff: all of it, or since the last review"),
    ("1 to 9", "show the diff of that delivery, if the card has several"),
    ("[ ]", "go to the diff's previous or next file"),
    ("p f", "pass or fail in review the change that you read"),
    ("r", "answer the card's question"),
    ("w", "watch the slots of `git board work`"),
    ("/", "filter by words, an id, label:NAME, owner:NAME or priority:N"),
    ("a", "add a card"),
    ("e", "edit the card in your editor"),
    ("n", "add a note"),
    ("s", "start the card in this worktree"),
    ("h", "hold the card, with a reason"),
    ("Esc", "go back, or clear the filter"),
    ("q Ctrl-C", "quit"),
];

#[derive(Clone, PartialEq)]
pub enum OverlayKind {
    Story(CardId),
    Output(CardId),
    /// The diff up to this head. It is never read again, so that a review is of what was read.
    Diff(CardId, Sha),
    Slots,
    /// Text that does not change.
    Fixed,
}

pub struct Overlay {
    pub kind: OverlayKind,
    /// The card that keys act on while this is open.
    pub card: Option<CurrentCard>,
    pub text: Pane,
    /// Beside the text, or above it on a narrow screen.
    pub evidence: Vec<(Line, usize)>,
}

impl Overlay {
    pub fn new(kind: OverlayKind, lines: Vec<(Line, usize)>) -> Self {
        Self { kind, card: None, text: Pane::new(lines), evidence: Vec::new() }
    }

    pub fn help() -> Self {
        let row = |(keys, what)| (line("").bold(keys).column(12).text(what), 12);
        Self::new(OverlayKind::Fixed, HELP.map(row).into())
    }

    pub fn read(board: &mut Board, kind: OverlayKind) -> Result<Self> {
        let mut overlay = Self::new(kind, Vec::new());
        overlay.refresh(board)?;
        Ok(overlay)
    }

    pub fn diff(board: &mut Board, id: &CardId, options: Options) -> Result<Self> {
        let diff = crate::ops::diff::diff(board, Some(id.as_str()), options)?;
        let mut overlay =
            Self::new(OverlayKind::Diff(id.clone(), diff.head.clone()), diff::lines(&diff));
        overlay.refresh(board)?;
        Ok(overlay)
    }

    /// Reads again whatever follows the board.
    pub fn refresh(&mut self, board: &mut Board) -> Result<()> {
        match &self.kind {
            OverlayKind::Story(id) => {
                let view = card_view(board, id.as_str(), Some(MAX_EVENTS))?;
                self.text.replace(story(&view, board.now()));
                self.card = Some(view.story.card);
            }
            OverlayKind::Output(id) => {
                let (card, lines) = output(board, id)?;
                self.text.replace(lines);
                self.card = Some(card);
            }
            OverlayKind::Diff(id, head) => {
                let report = report_on(board, id.as_str(), head)?;
                self.evidence = vec![title(&report.card)];
                self.evidence.extend(diff::evidence(&report, head));
                self.card = Some(report.card);
            }
            OverlayKind::Slots | OverlayKind::Fixed => {}
        }
        Ok(())
    }
}

fn title(card: &CurrentCard) -> (Line, usize) {
    (line("").id(&card.id).text(" ").bold(&card.title), LABEL)
}

fn blank() -> (Line, usize) {
    (Line::default(), 0)
}

fn story(view: &CardView, now: Time) -> Vec<(Line, usize)> {
    let story = &view.story;
    let labelled = |label: &str, value| (line("").dim(label).column(LABEL).then(value), LABEL);
    let mut lines = vec![title(&story.card), blank()];
    lines.extend(next_step(view, now).map(|step| labelled("Next", line(step))));
    for (relation, cards) in &view.relatives {
        let with_state =
            |card: &CurrentCard| render::named(card).text(" ").then(render::state(card.state));
        lines.extend(cards.iter().map(|card| labelled(relation.as_str(), with_state(card))));
    }
    let cut = (story.events.len() < story.events_total).then(|| {
        line("").dim(format!("The last {MAX_EVENTS} events; `git board show --limit 0` has all"))
    });
    lines.extend(timeline_with(other_details(view, now), story, now, cut));
    lines
}

/// The card, and all its runs, newest first.
fn output(board: &mut Board, id: &CardId) -> Result<(CurrentCard, Vec<(Line, usize)>)> {
    let story = show(board, Some(id.as_str()), None)?;
    let events = story.events.iter().rev().map(|entry| &entry.record.event);
    let runs: Vec<_> = events.filter(|event| matches!(event.action, Action::Evidence(_))).collect();
    let mut lines = vec![title(&story.card), blank()];
    for event in &runs {
        let printed = output_of(board, event, Audience::ThisClone)?;
        let when = format!("  {}, {}", event.actor, render::ago(event.at, board.now()));
        lines.push((proof::run(&printed.evidence).dim(when), 2));
        let absence = printed.absent.iter().flat_map(|absence| render::problem(line(""), absence));
        lines.extend(absence.map(|line| (line, 2)));
        for text in [&printed.stdout, &printed.stderr] {
            let plain = anstream::adapter::strip_str(text).to_string();
            lines.extend(indented(&plain).map(|line| (line, 4)));
        }
        lines.push(blank());
    }
    if runs.is_empty() {
        lines.push((line("").dim("No run is recorded; `git board run` records one"), 0));
    }
    Ok((story.card, lines))
}

pub fn slots(slots: &[SlotStatus], now: Time) -> Vec<(Line, usize)> {
    if slots.is_empty() {
        return vec![(line("`git board work` is not running in this clone."), 0)];
    }
    let mut lines = Vec::new();
    for slot in slots {
        let card = slot.card.as_ref().map(|(id, title)| line("  ").id(id).text(" ").text(title));
        lines.push((line("").bold(&slot.actor).then(card.unwrap_or_default()), 4));
        lines.push((line("    ").then(slot_activity(slot, now)), 4));
    }
    lines
}
