//! Numbers, times and sentences as the page shows them.

use maud::{Markup, html};

use crate::model::Time;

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
///
/// It may quote somebody's text, with a stray backtick, before it names a command. So backticks
/// are paired from the end.
pub fn sentence(text: &str) -> Markup {
    let pairs = text.matches('`').count() / 2;
    let pieces: Vec<_> = text.rsplitn(2 * pairs + 1, '`').collect();
    html! {
        @for (n, piece) in pieces.into_iter().rev().enumerate() {
            @if n % 2 == 0 { (piece) } @else { code { (piece) } }
        }
    }
}
