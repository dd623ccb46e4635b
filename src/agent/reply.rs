//! One answer, in each agent's words. None of them ever says `allow`, which would skip a prompt.

use serde_json::{Value, json};

use super::Agent;
use super::payload::Call;
use crate::guard::{CheckFinding, explain};
use crate::model::drift::Mode;
use crate::model::text::cut;

/// Bytes of text that every agent passes on whole.
const LIMIT: usize = 8000;

#[derive(Default)]
pub struct Reply {
    pub stopping: Vec<CheckFinding>,
    pub context: Vec<String>,
    /// Why the agent should not stop yet.
    pub reminder: Option<String>,
}

impl Reply {
    pub fn render(self, call: &Call) -> Option<Value> {
        let context = cut(&self.context.join("\n\n"), LIMIT);
        let specific = |mut fields: Value| {
            fields["hookEventName"] = call.event.as_str().into();
            json!({ "hookSpecificOutput": fields })
        };
        if let Some(reason) = self.reminder {
            return Some(match call.agent {
                _ if call.is_cursor => json!({ "followup_message": reason }),
                Agent::Gemini => json!({"decision": "deny", "reason": reason}),
                Agent::Claude | Agent::Codex => json!({"decision": "block", "reason": reason}),
            });
        }
        let Some(strictest) = self.stopping.iter().max_by_key(|finding| finding.mode) else {
            return (!context.is_empty()).then(|| match call.is_cursor {
                true => json!({ "additional_context": context }),
                false => specific(json!({ "additionalContext": context })),
            });
        };
        let findings = explain(&self.stopping).join("\n");
        if strictest.mode == Mode::Ask && call.prompts() {
            let reason = cut(&format!("git board asks for approval:\n{findings}"), LIMIT);
            let mut fields =
                json!({"permissionDecision": "ask", "permissionDecisionReason": reason});
            if !context.is_empty() {
                fields["additionalContext"] = context.into();
            }
            return Some(specific(fields));
        }
        let opening = match strictest.mode {
            Mode::Ask => format!(
                "git board needs the user's approval for this, which they give with `git board waive {} --reason TEXT`:",
                strictest.check
            ),
            _ => "git board stopped this:".into(),
        };
        let reason = cut(format!("{opening}\n{findings}\n{context}").trim_end(), LIMIT);
        Some(match call.agent {
            _ if call.is_cursor => {
                json!({"permission": "deny", "agent_message": reason, "user_message": reason})
            }
            Agent::Gemini => json!({"decision": "deny", "reason": reason}),
            Agent::Claude | Agent::Codex => {
                specific(json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
            }
        })
    }
}
