//! What the slots of a running `git board work` are doing.

use maud::{Markup, html};

use super::links::address;
use crate::model::Time;
use crate::ops::overview::SlotStatus;
use crate::render::views::slot_activity;

pub fn slots(slots: &[SlotStatus], now: Time) -> Markup {
    html! {
        @if !slots.is_empty() {
            h2 { "At work " b { (slots.iter().filter(|slot| slot.card.is_some()).count()) " of " (slots.len()) } }
            ol {
                @for slot in slots {
                    li.started[slot.card.is_some()] data-key=(slot.actor) {
                        span.owner { (slot.actor) }
                        @if let Some((id, title)) = &slot.card {
                            a href=(address(id)) { (title) }
                        }
                        span.activity { (slot_activity(slot, now)) }
                    }
                }
            }
        }
    }
}
