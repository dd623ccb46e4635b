use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::agent::{self, Name};
use crate::cli::args::{OrNone, assignee_filter, parse_or_none};
use crate::cli::ui::Ui;
use crate::env;
use crate::error::{Code, Error, Result};
use crate::fleet::command::CommandAgent;
use crate::fleet::process::Limits;
use crate::fleet::tree::Watchdog;
use crate::model::Seconds;
use crate::model::rules::assignment::names_of_runner;
use crate::model::text::{count, duration};
use crate::ops::add::wanted_labels;
use crate::ops::work::{Options, SlotLine, Summary, Update, work};
use crate::render;
use crate::render::line::{Line, line};
use crate::store::Assignee;

#[derive(clap::Args)]
pub struct Args {
    /// How many agents work at once
    #[arg(short = 'j', long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// The coding agent to run; what follows `--` is then passed on to it
    #[arg(long, value_name = "NAME")]
    agent: Option<Name>,
    /// Land submitted cards through the merge queue
    #[arg(long)]
    land: bool,
    /// With --land, land each as one commit
    #[arg(long, requires = "land")]
    squash: bool,
    /// Wait for more cards when there is nothing to do
    #[arg(long)]
    wait: bool,
    /// Take only cards with this label, even if they came from a forge
    #[arg(short, long, value_name = "LABEL")]
    label: Vec<String>,
    /// Take only cards that are assigned to NAME [default: those of nobody, and of the agent]
    #[arg(long, value_name = "NAME", value_parser = parse_or_none::<String>)]
    assignee: Option<OrNone<String>>,
    /// Stop an agent after this long
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    timeout: Seconds,
    /// Stop an agent that has printed nothing and changed nothing for this long
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    stall: Seconds,
    /// Start no agent once this many tokens are spent
    #[arg(long, value_name = "TOKENS")]
    budget: Option<u64>,
    /// A shell command that reads a card's report and diff, and ends with `pass: REASON` or `fail: REASON`
    #[arg(long, value_name = "COMMAND")]
    reviewer: Option<String>,
    /// Take no card while this many wait for a review [default: 20, or twice --jobs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    max_unreviewed: Option<u16>,
    /// A shell command that reads what has come to need a person
    #[arg(long, value_name = "COMMAND")]
    notify: Option<String>,
    /// The command to run in each card's worktree, with the brief on standard input
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(clap::Args)]
pub struct WatchdogArgs {
    tag: String,
}

pub fn watchdog(args: &WatchdogArgs) -> Result<()> {
    Watchdog::run(&args.tag);
    Ok(())
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let agent = match (args.agent, args.command.split_first()) {
        (Some(name), _) => agent::headless(name, args.command),
        (None, Some((program, arguments))) => Box::new(CommandAgent::new(program, arguments)),
        (None, None) => {
            return Err(Error::new(Code::Usage, "nothing is named to do the work")
                .hint("add `--agent claude`, or `-- COMMAND`"));
        }
    };
    let assignee = match assignee_filter(args.assignee) {
        Assignee::Any => {
            let user = ui.with_stored(|board| Ok(board.actor()))?;
            Assignee::NobodyOr(names_of_runner(agent.name(), &user))
        }
        asked => asked,
    };
    let options = Options {
        agent: &*agent,
        slots: args.jobs.into(),
        land: args.land,
        squash: args.squash,
        wait: args.wait,
        labels: wanted_labels(&args.label),
        assignee,
        limits: Limits { timeout: args.timeout, stall: args.stall },
        budget: args.budget,
        most_awaiting_review: args.max_unreviewed.unwrap_or((args.jobs * 2).max(20)).into(),
        reviewer: args.reviewer.as_deref().map(CommandAgent::of_shell),
        shared_settings: agent::settings_files(),
        private_settings: agent::PRIVATE_SETTINGS,
        notify: args.notify,
        describe_report: super::report::markdown_of,
        describe_attention: render::attention::why,
    };
    let mut screen = Screen::new(ui.width());
    let summary =
        ui.with_board(|board| work(board, &options, &mut |update| screen.show(update)))?;
    drop(screen);
    ui.result(&summary, |ui| print(ui, &summary));
    let failure = summary.error.as_ref().map(Error::exit_code);
    ui.exit_with(failure.unwrap_or(if summary.was_interrupted { 130 } else { 0 }));
    Ok(())
}

/// Notices, and on a terminal a live line for each slot below them.
struct Screen {
    lines: ProgressBar,
    width: usize,
}

impl Screen {
    fn new(width: usize) -> Self {
        let lines =
            if env::is_on_terminal() { ProgressBar::no_length() } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("{msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        Self { lines: lines.with_style(style).with_finish(ProgressFinish::AndClear), width }
    }

    fn show(&mut self, update: Update<'_>) {
        match update {
            Update::Notice(notice) => {
                self.lines.suspend(|| Ui::new(false).remark_all(render::notice(&notice)))
            }
            Update::Slots(_) if self.lines.is_hidden() => {}
            Update::Slots(slots) => {
                let rows = slots.iter().enumerate().map(|(index, slot)| slot_line(index, slot));
                let rows: Vec<_> = rows.map(|row| row.fit(self.width - 1).render(false)).collect();
                let text = rows.join("\n");
                if self.lines.message() != text {
                    self.lines.set_message(text);
                }
            }
        }
    }
}

fn slot_line(index: usize, SlotLine { card, activity, elapsed }: &SlotLine) -> Line {
    let number = line(format!("{index:>2}  "));
    let Some((id, title)) = card else {
        return number.text(if activity.is_empty() { "idle" } else { activity });
    };
    let elapsed = duration(Seconds(elapsed.as_secs() as u32));
    number.text(format!("{id} ")).then(line(title).fit(32)).text(format!("  {elapsed}  {activity}"))
}

fn print(ui: &mut Ui, summary: &Summary) {
    let Summary { runs, submitted, landed, failed_tries, tokens, .. } = summary;
    let mut text = format!(
        "{}: {submitted} submitted, {landed} landed, {failed_tries} failed",
        count(*runs, "run")
    );
    if *tokens > 0 {
        text += &format!("; {tokens} tokens");
    }
    if let Some(cost) = summary.cost {
        text += &format!(", ${cost:.2}");
    }
    ui.print(line(text + "."));
    if *runs + *landed == 0 && summary.stopped.is_none() && summary.error.is_none() {
        ui.print(line(
            "No card was ready for it; `git board list` shows what waits, and for whom.",
        ));
    }
    if let Some(reason) = &summary.stopped {
        ui.print(line(format!("It took no more cards: {reason}.")));
    }
    if summary.attention_total > 0 {
        let cards = count(summary.attention_total, "card");
        ui.print(line(format!("A person is needed for {cards}; `git board` says why.")));
    }
    ui.remark_all(summary.error.iter().flat_map(render::error));
}
