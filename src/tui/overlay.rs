//! Text that covers the columns: a card's timeline, its runs' output, and the keys.

use crate::error::Result;
use crate::model::{Action, CardId, CurrentCard};
use crate::ops::Board;
use crate::ops::output::{Audience, output_of};
use crate::ops::show::{Story, show};
use crate::render::line::{Line, line};
use crate::render::story::{indented, timeline};
use crate::render::{self, proof};

const MAX_EVENTS: usize = 500;
const MAX_RUNS: usize = 10;

const HELP: [(&str, &str); 14] = [
    ("← → Tab", "choose a column"),
    ("↑ ↓ j k", "choose a card, or scroll"),
    ("PgUp PgDn", "move ten at a time"),
    ("Home End", "go to the first or the last; also g and G"),
    ("Enter", "show the card's timeline"),
    ("o", "show the output of the card's runs"),
    ("/", "filter by words, an id, label:NAME, owner:NAME or priority:N"),
    ("a", "add a card"),
    ("n", "add a note"),
    ("s", "start the card in this worktree"),
    ("h", "hold the card, with a reason"),
    ("p f", "pass or fail the card's submission in review"),
    ("Esc", "go back, or clear the filter"),
    ("q Ctrl-C", "quit"),
];

#[derive(Clone, PartialEq)]
pub enum OverlayKind {
    Story(CardId),
    Output(CardId),
    Help,
}

pub struct Overlay {
    pub kind: OverlayKind,
    /// The card that keys act on while this is open.
    pub card: Option<CurrentCard>,
    /// Each line, and how far to indent the rest of it if it has to wrap.
    pub lines: Vec<(Line, usize)>,
    /// The first row on the screen.
    pub top: usize,
}

impl Overlay {
    pub fn read(board: &mut Board, kind: OverlayKind) -> Result<Self> {
        let (OverlayKind::Story(id) | OverlayKind::Output(id)) = &kind else {
            let row = |(keys, what)| (line("").bold(keys).column(12).text(what), 12);
            return Ok(Self { kind, card: None, lines: HELP.map(row).into(), top: 0 });
        };
        let story = show(board, Some(id.as_str()), Some(MAX_EVENTS))?;
        let title = line("").id(id).text(" ").bold(&story.card.title);
        let mut lines = vec![(title, 11), blank()];
        let cut = (story.events.len() < story.events_total).then(|| {
            let notice =
                format!("The last {MAX_EVENTS} events; `git board show --limit 0` has all");
            line("").dim(notice)
        });
        lines.extend(match kind {
            OverlayKind::Output(_) => output(board, &story)?,
            _ => timeline(&story, board.now(), cut),
        });
        Ok(Self { kind, card: Some(story.card), lines, top: 0 })
    }
}

fn blank() -> (Line, usize) {
    (Line::default(), 0)
}

fn quoted(text: &str) -> impl Iterator<Item = (Line, usize)> {
    indented(text).map(|line| (line, 4))
}

/// The latest runs, newest first.
fn output(board: &Board, story: &Story) -> Result<Vec<(Line, usize)>> {
    let events = story.events.iter().rev().map(|entry| &entry.record.event);
    let runs: Vec<_> = events.filter(|e| matches!(e.action, Action::Evidence(_))).collect();
    let mut lines = Vec::new();
    for event in runs.iter().take(MAX_RUNS) {
        let printed = output_of(board, event, Audience::ThisClone)?;
        let when = format!("  {}, {}", event.actor, render::ago(event.at, board.now()));
        lines.push((proof::run(&printed.evidence).dim(when), 2));
        let absence = printed.absent.iter().flat_map(|absence| render::problem(line(""), absence));
        lines.extend(absence.map(|line| (line, 2)));
        for text in [&printed.stdout, &printed.stderr] {
            lines.extend(quoted(&anstream::adapter::strip_str(text).to_string()));
        }
        lines.push(blank());
    }
    let last = match runs.len() {
        0 => "No run is recorded; `git board run` records one".into(),
        all if all > MAX_RUNS => format!("The last {MAX_RUNS} of {all} runs"),
        _ => String::new(),
    };
    lines.push((line("").dim(last), 0));
    Ok(lines)
}
