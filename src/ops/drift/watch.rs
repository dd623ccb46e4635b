//! The checks around one use of an agent's tool.

use std::collections::HashSet;

use super::change::CheckedChange;
use super::check::role_limit;
use super::findings::{self, FindingHistory};
use super::here::worked_on_here;
use super::session::Session;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::git::diff::{Content, File};
use crate::git::sha;
use crate::guard::{self, CheckFinding, CheckOutcome, command, runs};
use crate::model::drift::{Check, Mode, Waiver};
use crate::model::policy::Policy;
use crate::model::text::printable;
use crate::model::{Action, Card, RepoPath, Sha, token};
use crate::ops::WarnOnError;
use crate::ops::{Notice, gates, step};

/// Bytes of knowledge that one reply carries.
const KNOWLEDGE_BYTES: usize = 6000;
/// Bytes that all the edits of one file may search and write. Each edit that replaces every
/// occurrence can double the file, so without a limit a few of them would use up all memory.
const MOST_EDITED_BYTES: usize = 64 << 20;

/// What a tool's write does to a file.
#[derive(Clone, Debug, PartialEq)]
pub enum WriteKind {
    Whole(String),
    /// Old text, new text, and whether every occurrence is meant.
    Replace(Vec<(String, String, bool)>),
    Delete,
    Unknown,
}

/// A tool's write to one file. `P` is a path as the agent gave it until its worktree is found.
#[derive(Clone, Debug)]
pub struct FileWrite<P = RepoPath> {
    pub path: P,
    pub kind: WriteKind,
}

/// What a tool does in one worktree.
#[derive(Clone, Debug, Default)]
pub struct ToolUse<P = RepoPath> {
    /// The same for two calls that do the same.
    pub key: String,
    pub tool: String,
    pub command: Option<String>,
    pub writes: Vec<FileWrite<P>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolResult {
    Succeeded,
    Failed,
    Unknown,
}

impl ToolResult {
    /// The result of a command, given its exit code if that is known.
    pub fn of_exit(code: Option<i64>) -> Self {
        match code {
            Some(0) => Self::Succeeded,
            Some(_) => Self::Failed,
            None => Self::Unknown,
        }
    }
}

/// What to tell the agent.
#[derive(Debug, Default)]
pub struct Advice {
    /// The findings that stop the action.
    pub stopping: Vec<CheckFinding>,
    /// For each of those, the command that waives it and nothing else.
    pub approvals: Vec<String>,
    /// Warnings and knowledge that it has not had yet.
    pub context: Vec<String>,
}

impl WriteKind {
    /// The file as the write would leave it.
    fn apply(&self, before: &Content) -> Content {
        let lf = |text: &str| text.replace("\r\n", "\n");
        let mut room = MOST_EDITED_BYTES;
        let replace = |text: String, (old, new, all): &(String, String, bool)| {
            let old = lf(old);
            let times = if *all && !old.is_empty() { text.matches(&old).count() } else { 1 };
            room = room.checked_sub(text.len())?.checked_sub(times.checked_mul(new.len())?)?;
            Some(if old.is_empty() { text + new } else { text.replacen(&old, new, times) })
        };
        match (self, before) {
            (Self::Whole(text), _) => Content::of(text.as_bytes()),
            (Self::Replace(edits), Content::Text(_) | Content::Absent) => {
                let after = edits.iter().try_fold(before.text().to_owned(), replace);
                after.map_or(Content::Unreadable, |text| Content::of(text.as_bytes()))
            }
            (Self::Delete, _) => Content::Absent,
            _ => before.clone(),
        }
    }
}

/// The waiver that a person gives by approving a tool's use in spite of `finding`.
fn waiver_for(finding: &CheckFinding) -> Waiver {
    let subject = if finding.check == Check::Scope { None } else { finding.subject.clone() };
    Waiver {
        check: finding.check.to_string(),
        path: subject.or(finding.path.clone()),
        false_alarm: false,
        reason: "approved at the agent's prompt".into(),
    }
}

/// The command by which a person gives that waiver, from any worktree.
fn waive_command(card: Option<&Card>, finding: &CheckFinding) -> String {
    let mut words = vec![finding.check.to_string()];
    match waiver_for(finding).path {
        // `waive` reads a path as a glob, so a file named `*` would lift the whole check.
        Some(path) if finding.path.as_ref() == Some(&path) => words.push(globset::escape(&path)),
        subject => words.extend(subject),
    }
    let words: Vec<_> = words.iter().map(|word| printable(word)).collect();
    let named = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    let card = card.map_or(String::new(), |card| format!(" --card {}", card.id));
    if words.iter().any(|word| word.starts_with('-')) {
        return format!("git board waive --reason TEXT{card} -- {named}");
    }
    format!("git board waive {named} --reason TEXT{card}")
}

impl Session<'_> {
    /// Of the cards that this worktree is working on, the newest that covers the writes.
    fn card_for(&self, tool_use: &ToolUse) -> Result<Option<Card>> {
        let mut cards = worked_on_here(self.board)?;
        let covers = |card: &Card| {
            let within = guard::paths::within(&card.scope);
            card.scope.is_empty() || tool_use.writes.iter().all(|write| within(&write.path))
        };
        let fitting = if cards.len() > 1 { cards.iter().rposition(covers) } else { None };
        Ok(fitting.map(|at| cards.swap_remove(at)).or_else(|| cards.pop()))
    }

    fn tree(&self, policy: &Policy) -> Result<Sha> {
        let repo = &self.board.project.repo;
        repo.working_tree(&gates::status(policy, repo)?).map(sha)
    }

    fn on_writes(
        &self,
        policy: &Policy,
        card: Option<&Card>,
        writes: &[FileWrite],
    ) -> Result<Vec<CheckFinding>> {
        let board = &*self.board;
        let rules = &policy.checks;
        let repo = &board.project.repo;
        let Some(top) = repo.workdir() else { return Ok(Vec::new()) };
        if writes.is_empty() {
            return Ok(Vec::new());
        }
        let after_write = |FileWrite { path, kind }: &FileWrite| {
            let before = Content::on_disk(&path.in_checkout(top), guard::reads(path));
            File { path: path.clone(), after: kind.apply(&before), before }
        };
        let files: Vec<_> = writes.iter().map(after_write).collect();
        let run = |checks: [Check; 2], files: &[File]| -> Vec<_> {
            checks
                .into_iter()
                .flat_map(|check| guard::on_files(check, rules, card, files).findings)
                .collect()
        };
        let mut findings = run([Check::Scope, Check::OffLimits], &files);
        if let Some(card) = card
            && let Some(role) = step::role(board, policy, card)?
        {
            let paths: Vec<_> = writes.iter().map(|write| write.path.clone()).collect();
            findings.extend(role_limit(policy, &role, &paths).findings);
        }
        // An ignored file is not part of the work. It can still be off limits, as a secret often
        // is.
        let is_ignored = |path: &String| repo.ignores(&path.as_str().into());
        findings.retain(|found| {
            found.check == Check::OffLimits || !found.path.as_ref().is_some_and(is_ignored)
        });

        const OF_TEXT: [Check; 2] = [Check::Dependency, Check::TestWeakened];
        let suspects: HashSet<_> = run(OF_TEXT, &files).iter().map(CheckFinding::key).collect();
        if !suspects.is_empty() {
            // The whole change decides: the test may be the card's own, or have moved.
            let change = CheckedChange::so_far(board, policy, card)?;
            let mut whole = change.files(board, guard::reads)?;
            for file in files.into_iter().filter(|file| !repo.ignores(&file.path)) {
                match whole.iter_mut().find(|changed| changed.path == file.path) {
                    Some(changed) => changed.after = file.after,
                    None => whole.push(file),
                }
            }
            findings
                .extend(run(OF_TEXT, &whole).into_iter().filter(|f| suspects.contains(&f.key())));
        }
        Ok(findings)
    }

    fn on_repeat(&self, policy: &Policy, tool_use: &ToolUse) -> Result<Vec<CheckFinding>> {
        let rules = &policy.checks;
        Ok(match self.memory.failures.get(&tool_use.key) {
            Some((times, tree)) if *times >= rules.repeats() && *tree == self.tree(policy)? => {
                let action = env::output_masker()
                    .mask_str(tool_use.command.as_ref().unwrap_or(&tool_use.tool));
                // The key is a hash of the command, and on the board would confirm a guess at it.
                let subject = token(&[self.memory.salt.as_bytes(), tool_use.key.as_bytes()]);
                let finding = runs::looping_tool(&tool_use.tool, &action, &subject, *times);
                CheckOutcome::in_mode(rules.mode(Check::Loop), || CheckOutcome::of([finding]))
                    .findings
            }
            _ => Vec::new(),
        })
    }

    /// Drops what is waived, records the rest, and words the warnings that the agent has not had
    /// yet.
    fn advise(&mut self, card: Option<&Card>, mut findings: Vec<CheckFinding>) -> Result<Advice> {
        let card_id = card.map_or("", |card| card.id.as_str());
        let key = |finding: &CheckFinding| format!("{card_id}{}", finding.key());
        findings.retain(|finding| finding.stops() || !self.memory.shown.contains(&key(finding)));
        if findings.is_empty() {
            return Ok(Advice::default());
        }
        let history = FindingHistory::of(self.board, card)?;
        findings.retain(|finding| !history.is_waived(finding));
        history.record(self.board, card, &findings);
        // The agent shows these to a person, and they quote paths and the card.
        for CheckFinding { what, rule, instead, .. } in &mut findings {
            [what, rule, instead].into_iter().for_each(|text| *text = printable(text));
        }
        let (stopping, warnings): (Vec<_>, Vec<_>) =
            findings.into_iter().partition(CheckFinding::stops);
        let mut context = Vec::new();
        if !warnings.is_empty() && !stopping.iter().any(|finding| finding.mode == Mode::Block) {
            self.memory.shown.extend(warnings.iter().map(key));
            context.push(format!(
                "A warning from git board:\n{}",
                guard::explain(&warnings).join("\n")
            ));
        }
        let approvals = stopping.iter().map(|finding| waive_command(card, finding)).collect();
        Ok(Advice { stopping, approvals, context })
    }

    /// The workflow's knowledge for paths that are touched for the first time.
    fn knowledge(
        &mut self,
        policy: &Policy,
        card: &Card,
        tool_use: &ToolUse,
    ) -> Result<Vec<String>> {
        let mut texts = Vec::new();
        let mut room = KNOWLEDGE_BYTES;
        for write in &tool_use.writes {
            for step::Knowledge { path, text } in
                step::knowledge(self.board, policy, card, Some(&write.path))?
            {
                if self.memory.shown.insert(format!("{}:{path}", card.id)) {
                    let shown = if text.len() <= room {
                        text.trim()
                    } else {
                        "(too long to show; read the file)"
                    };
                    room = room.saturating_sub(shown.len());
                    texts.push(printable(&format!(
                        "The project's notes on {}, from {path}:\n{shown}",
                        write.path
                    )));
                }
            }
        }
        Ok(texts)
    }

    /// With `prompts`, the agent puts a finding in `ask` mode to a person, whose yes is a waiver.
    pub fn before_tool(&mut self, tool_use: &ToolUse, prompts: bool) -> Result<Advice> {
        let policy = self.board.project.policy()?;
        let card = self.card_for(tool_use)?;
        let mut findings = self.on_writes(&policy, card.as_ref(), &tool_use.writes)?;
        if let Some(line) = &tool_use.command {
            let rules = &policy.checks;
            let outcome = CheckOutcome::in_mode(rules.mode(Check::Command), || {
                command::check(&rules.command, line)
            });
            if let Some(doubt) = outcome.doubt {
                self.board.notify(Notice::Warning(Error::new(Code::TooLarge, doubt)));
            }
            findings.extend(outcome.findings);
        }
        findings.extend(self.on_repeat(&policy, tool_use)?);
        let mut advice = self.advise(card.as_ref(), findings)?;
        let Some(card) = card else { return Ok(advice) };
        if advice.stopping.is_empty() {
            let knowledge = self.knowledge(&policy, &card, tool_use);
            advice.context.extend(knowledge.warn_on_error(self.board).unwrap_or_default());
        } else if prompts && advice.stopping.iter().all(|finding| finding.mode == Mode::Ask) {
            // Only a finding about a file becomes a waiver. A command is asked about each time.
            let of_files = advice.stopping.iter().filter(|finding| finding.path.is_some());
            let waivers = of_files.map(|finding| (card.id.clone(), waiver_for(finding))).collect();
            self.memory.asked.insert(tool_use.key.clone(), waivers);
        }
        Ok(advice)
    }

    /// Records the waivers that a person gave by letting the tool run, and counts the tool's
    /// failures. Returns a warning if it keeps failing on the same tree.
    pub fn after_tool(&mut self, tool_use: &ToolUse, result: ToolResult) -> Result<Vec<String>> {
        let approved =
            self.memory.asked.remove(&tool_use.key).filter(|_| result == ToolResult::Succeeded);
        for (card, waiver) in approved.into_iter().flatten() {
            let card = self.board.card(card.as_str())?;
            findings::append(self.board, &card, &[Action::Waive(waiver)])?;
        }
        let line = tool_use.command.as_deref();
        if result != ToolResult::Failed {
            self.memory.failures.remove(&tool_use.key);
            // It may have changed what the tree does not show, such as an installed package.
            if !self.memory.failures.is_empty() && !line.is_some_and(command::only_reads) {
                self.memory.failures.clear();
            }
            return Ok(Vec::new());
        }
        let policy = self.board.project.policy()?;
        if policy.checks.mode(Check::Loop) == Mode::Off || line.is_some_and(command::polls) {
            return Ok(Vec::new());
        }
        let tree = self.tree(&policy)?;
        if self.memory.salt.is_empty() {
            self.memory.salt = token(&[&env::entropy()?]);
        }
        self.memory.failures.retain(|_, (_, seen)| *seen == tree);
        self.memory.failures.entry(tool_use.key.clone()).or_insert((0, tree)).0 += 1;
        let mut findings = self.on_repeat(&policy, tool_use)?;
        findings.iter_mut().for_each(|finding| finding.mode = Mode::Warn);
        Ok(self.advise(self.card_for(tool_use)?.as_ref(), findings)?.context)
    }
}
