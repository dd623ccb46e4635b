//! Numbers, times and sentences as the page shows them.

use super::html::{Html, html};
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
pub fn sentence(text: &str) -> Html {
    if text.matches('`').count() % 2 == 1 {
        return html!("{}", text);
    }
    let piece = |(n, text)| match n % 2 {
        0 => html!("{}", text),
        _ => html!("<code>{}</code>", text),
    };
    text.split('`').enumerate().map(piece).collect()
}
