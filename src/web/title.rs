//! The top of each page of a card.

use maud::{Markup, html};

use super::links::{Medium, address};
use crate::model::CurrentCard;

/// The pages of one card.
#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Card,
    Diff,
    Edit,
}

/// A card's state, id and title, and on the live page the links to its other pages.
pub fn title(card: &CurrentCard, current: Tab, medium: Medium<'_>) -> Markup {
    let id = &card.id;
    let has_work = card.subject().is_some() || card.claim.is_some() || card.attempt.is_some();
    let mark = |tab| (tab == current).then_some("page");
    html! {
        hgroup.(card.state) {
            p.meta { span.state { (card.state) } code.id { (id) } @if let Some(key) = card.own_id() { code.id { (key) } } }
            h2 { (card.title) }
            @if medium.is_live() {
                nav.tabs {
                    a href=(address(id)) aria-current=[mark(Tab::Card)] { "Card" }
                    @if has_work { a href={ "#diff-" (id) } aria-current=[mark(Tab::Diff)] { "Diff and review" } }
                    a href={ "#edit-" (id) } aria-current=[mark(Tab::Edit)] { "Edit" }
                }
            }
        }
    }
}
