//! Numbers, times and sentences as the page shows them.

use maud::{Markup, html};

use crate::model::Time;
use crate::ops::{Board, Notice};
use crate::render::attention::Advice;

/// "2027-01-04 09:00 UTC"
pub fn utc_minute(time: Time) -> String {
    let text = time.to_string().replace('T', " ");
    format!("{} UTC", text.rsplit_once(':').map_or(&*text, |(minute, _)| minute))
}

/// "12,345"
pub fn thousands(n: usize) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", thousands(n / 1000), n % 1000) }
}

/// Our own sentence, with what is between backticks set as code.
pub fn sentence(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return html! { (text) };
    }
    html! {
        @for (n, piece) in text.split('`').enumerate() {
            @if n % 2 == 0 { (piece) } @else { code { (piece) } }
        }
    }
}

/// The reason may quote somebody, so nothing in it is set as a command.
pub fn in_words(advice: &Advice) -> Markup {
    html! { span.reason { (advice.reason) } (sentence(&advice.step)) }
}

/// What has gone wrong in passing since the last call, each told once.
pub fn take_warnings(board: &Board) -> Markup {
    let notices = board.take_notices();
    let warnings = notices.iter().filter(|notice| matches!(notice, Notice::Warning(_)));
    let mut lines = Vec::new();
    for line in warnings.flat_map(crate::render::notice).map(|line| line.render(false)) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    html! { @if !lines.is_empty() { p.next.attention { (lines.join("; ")) } } }
}
