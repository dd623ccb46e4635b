//! Whom is a card assigned to?

use crate::model::Card;
use crate::model::text::searchable;

/// The names under which cards are assigned to an actor: its own, and for an agent the names that
/// outlast its session. `claude:SESSION` is also `claude`. The slot `claude-2@ana` of `work` is also
/// `claude` and `claude@ana`, and is not `ana`.
pub fn names_of(actor: &str) -> Vec<String> {
    let mut names = vec![actor.to_owned()];
    if let Some((agent, _)) = actor.split_once(':') {
        names.push(agent.to_owned());
    } else if let Some((slot, user)) = actor.split_once('@')
        && let Some((agent, number)) = slot.rsplit_once('-')
        && number.parse::<u16>().is_ok()
    {
        names.extend(names_of_runner(agent, user));
    }
    names
}

/// The names that all the slots of one run of `work` share.
pub fn names_of_runner(agent: &str, user: &str) -> Vec<String> {
    vec![agent.to_owned(), format!("{agent}@{user}")]
}

/// Whether the card is assigned to this name, in any case.
pub fn is_for(card: &Card, name: &str) -> bool {
    card.assignee.as_ref().is_some_and(|assignee| searchable(assignee) == searchable(name))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_agent_has_names_that_outlast_its_session() {
        for (actor, expected) in [
            ("Ana Lima", "Ana Lima"),
            ("ana-lima@example.com", "ana-lima@example.com"),
            ("claude:1f2e", "claude:1f2e, claude"),
            ("my-agent-2@ana", "my-agent-2@ana, my-agent, my-agent@ana"),
        ] {
            assert_eq!(super::names_of(actor).join(", "), expected);
        }
    }
}
