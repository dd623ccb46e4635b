//! What a run printed.

use maud::{Markup, html};

use crate::error::Result;
use crate::model::{Event, EventId};
use crate::ops::Board;
use crate::ops::output::{Audience, Printed, output_of};

/// A fold that the live page fills when it is first opened.
pub fn on_demand(event: &EventId) -> Markup {
    html! {
        details data-key=(event) data-src={ "output?event=" (event) } { summary { "Output" } div {} }
    }
}

/// A fold with what everybody who reads the board may see of the output.
pub fn for_file(board: &Board, event: &Event) -> Result<Markup> {
    let printed = output_of(board, event, Audience::Others)?;
    Ok(html! { details { summary { "Output" } (whole(&printed)) } })
}

pub fn whole(Printed { stdout, stderr, absent, .. }: &Printed) -> Markup {
    let plain = |text| anstream::adapter::strip_str(text).to_string();
    html! {
        @if let Some(absence) = absent {
            p.note { (absence.message) }
        } @else {
            div.output tabindex="0" { pre { (plain(stdout)) (plain(stderr)) } }
        }
    }
}
