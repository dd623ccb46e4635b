//! What is read from each agent's output.

use git_board::agent::{Name, headless};
use git_board::fleet::agent::{Obstacle, Report};
use git_board::model::Time;
use rstest::rstest;
use serde_json::{Value, json};

const LIMIT: Option<Obstacle> = Some(Obstacle::Limit { until: None });

/// A string stands for a line that is not JSON.
fn read(name: Name, lines: &[Value]) -> Report {
    let agent = headless(name, Vec::new());
    let mut report = Report::default();
    for line in lines {
        agent.read(&line.as_str().map_or(line.to_string(), str::to_owned), &mut report);
    }
    report
}

fn cannot_start(reason: &str) -> Option<Obstacle> {
    Some(Obstacle::CannotStart(reason.into()))
}

#[test]
fn words_are_a_reason_not_to_start_only_if_no_event_comes() {
    let complaint = [json!("\u{1b}[31merror: no such flag\u{1b}[0m"), json!(""), json!("Usage")];
    let warning = [json!("A warning"), json!({"type": "init"}), json!("Another")];
    for &name in Name::ALL {
        assert_eq!(read(name, &complaint).obstacle, cannot_start("error: no such flag Usage"));
        assert_eq!(read(name, &warning).obstacle, None);
    }
}

#[rstest]
#[case(Name::Claude, json!({"type": "result", "terminal_reason": "api_error", "api_error_status": 529}), LIMIT)]
#[case(Name::Claude, json!({"type": "result", "terminal_reason": "api_error", "result": "Not logged in"}), cannot_start("Not logged in"))]
#[case(Name::Claude, json!({"type": "result", "terminal_reason": "api_error", "result": "Prompt is too long"}), None)]
#[case(Name::Claude, json!({"type": "result", "terminal_reason": "completed", "result": "Added a rate limit"}), None)]
#[case(Name::Codex, json!({"type": "turn.failed", "error": {"message": "You've hit your usage limit."}}), LIMIT)]
#[case(Name::Codex, json!({"type": "turn.failed", "error": {"message": "status 401"}}), cannot_start("status 401"))]
#[case(Name::Codex, json!({"type": "error", "message": "Retrying after 429"}), None)]
#[case(Name::Gemini, json!({"type": "result", "error": {"message": "Quota exceeded"}}), LIMIT)]
#[case(Name::Gemini, json!({"type": "result", "error": {"message": "No"}}), cannot_start("No"))]
#[case(Name::Gemini, json!({"type": "result", "error": {"message": "No"}, "stats": {"input_tokens": 5}}), None)]
#[case(Name::Copilot, json!({"type": "session.error", "data": {"statusCode": 429}}), LIMIT)]
#[case(Name::Opencode, json!({"type": "error", "error": {"data": {"statusCode": 401, "message": "No"}}}), cannot_start("No"))]
fn a_failure_is_the_cards_own_unless_any_card_would_meet_it(
    #[case] name: Name,
    #[case] event: Value,
    #[case] expected: Option<Obstacle>,
) {
    assert_eq!(read(name, &[event]).obstacle, expected);
}

#[test]
fn claude_says_when_its_limit_ends() {
    let limit = json!({"status": "rejected", "resetsAt": 1_800_000_000});
    let events = [
        json!({"type": "rate_limit_event", "rate_limit_info": limit}),
        json!({"type": "result", "terminal_reason": "api_error", "api_error_status": 429}),
    ];
    let until = Some(Time(1_800_000_000));
    assert_eq!(read(Name::Claude, &events).obstacle, Some(Obstacle::Limit { until }));
}

#[test]
fn a_run_of_claude_that_is_cut_short_counts_each_reply_once() {
    let reply = |id| {
        let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 5, "output_tokens": 2});
        let tool = json!({"type": "tool_use", "name": "Bash", "input": {"command": "make"}});
        json!({"type": "assistant", "message": {"id": id, "usage": usage, "content": [tool]}})
    };
    let report = read(Name::Claude, &["a", "a", "b"].map(reply));
    assert_eq!((report.input_tokens, report.output_tokens), (30, 4));
    assert_eq!(report.activity.as_deref(), Some("Bash make"));
}
