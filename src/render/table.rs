//! Columns that fit the width.

use crate::model::CurrentCard;
use crate::model::summary::Summary;
use crate::model::text::duration;
use crate::render::line::{Line, line};

/// Lines of aligned cells, cut to `width`. A column with nothing in it takes no room.
pub fn table(rows: Vec<Vec<Line>>, width: usize) -> Vec<Line> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in &rows {
        widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.width().max(*width));
    }
    let join = |row: Vec<Line>| {
        let last = row.iter().rposition(|cell| cell.width() > 0).unwrap_or(0);
        let mut joined = Line::default();
        for (n, (cell, &cell_width)) in row.into_iter().zip(&widths).enumerate().take(last + 1) {
            if cell_width > 0 {
                joined = joined.then(if n == last { cell } else { cell.column(cell_width + 2) });
            }
        }
        joined.fit(width)
    };
    rows.into_iter().map(join).collect()
}

/// An actor's name, shortened, since an agent's includes a whole session id.
pub fn actor(name: &str) -> Line {
    line(name).fit(16)
}

pub fn card_row(card: &CurrentCard) -> Vec<Line> {
    summary_row(&card.into())
}

pub fn summary_row(card: &Summary) -> Vec<Line> {
    let labels = if card.labels.is_empty() {
        String::new()
    } else {
        format!("  [{}]", card.labels.join(", "))
    };
    let state = match card.not_ready {
        Some(why) => Line::default().dim(why),
        None => super::state(card.state),
    };
    let person = match (&card.owner, &card.assignee) {
        (None, Some(assignee)) => Line::default().dim("for ").then(actor(assignee)),
        (owner, _) => actor(owner.as_deref().unwrap_or_default()),
    };
    let silence = card.silent.map_or(String::new(), |span| format!("silent {}", duration(span)));
    vec![
        Line::default().id(&card.id),
        line(card.key.as_deref().unwrap_or_default()).fit(24),
        state,
        line(format!("P{}", card.priority)),
        person,
        Line::default().dim(silence),
        line(&card.title).dim(labels),
    ]
}

/// Says what a cut list left out.
pub fn cut_notice(shown: usize, total: usize, what: &str) -> Option<Line> {
    (total > shown).then(|| {
        Line::default().dim(format!("{shown} of {total} {what} shown; --limit 0 shows all"))
    })
}
