//! A hook's answer, in each agent's format. It is never `allow`, which would make the agent skip
//! its own permission prompt.

use serde_json::{Value, json};

use super::payload::HookCall;
use super::programs::hook_specific;
use crate::guard::{CheckFinding, explain};
use crate::model::drift::Mode;
use crate::model::text::{cut, some_of};

/// No agent truncates a text of this length.
const MAX_TEXT_BYTES: usize = 8000;

/// What to tell the agent, collected from every worktree that its call concerns.
#[derive(Default)]
pub struct HookReply {
    /// The findings that stop the tool.
    pub stopping: Vec<CheckFinding>,
    /// The commands by which the user would approve them.
    pub approvals: Vec<String>,
    /// Text for the model to read.
    pub context: Vec<String>,
    /// Why the agent should not stop yet.
    pub reminder: Option<String>,
}

impl HookReply {
    pub fn render(self, call: &HookCall) -> Option<Value> {
        let dialect = call.dialect;
        if let Some(reason) = &self.reminder {
            return Some(dialect.keep_working(reason));
        }
        let context = cut(&self.context.join("\n\n"), MAX_TEXT_BYTES);
        let Some(strictest) = self.stopping.iter().max_by_key(|finding| finding.mode) else {
            return (!context.is_empty()).then(|| dialect.add_context(&call.event, &context));
        };
        let findings = explain(&self.stopping).join("\n");
        let opening = match strictest.mode {
            Mode::Ask if dialect.can_ask_user() => {
                return Some(ask_user(call, &findings, &context));
            }
            Mode::Ask => format!(
                "git board needs the user's approval for this, which they give with {}:",
                some_of(self.approvals.iter().map(|command| format!("`{command}`")))
            ),
            _ => "git board stopped this:".into(),
        };
        let reason = format!("{opening}\n{findings}\n{context}");
        Some(dialect.deny(&call.event, &cut(reason.trim_end(), MAX_TEXT_BYTES)))
    }
}

fn ask_user(call: &HookCall, findings: &str, context: &str) -> Value {
    let reason = cut(&format!("git board asks for approval:\n{findings}"), MAX_TEXT_BYTES);
    let mut fields = json!({"permissionDecision": "ask", "permissionDecisionReason": reason});
    if !context.is_empty() {
        fields["additionalContext"] = context.into();
    }
    hook_specific(&call.event, fields)
}
