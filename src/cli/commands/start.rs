use crate::cli::args::Fields;
use crate::cli::ui::Ui;
use crate::error::Result;
use crate::model::Seconds;
use crate::ops::start::{DEFAULT_LEASE, Target, start};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Args {
    /// The card
    #[arg(group = "target", conflicts_with = "Fields")]
    id: Option<String>,
    /// Add a card and claim it
    #[arg(long, value_name = "TITLE", group = "target", allow_hyphen_values = true)]
    new: Option<String>,
    /// How long the claim lasts without a sign of life
    #[arg(long, value_name = "DURATION", default_value_t = DEFAULT_LEASE)]
    lease: Seconds,
    #[command(flatten, next_help_heading = "With --new")]
    fields: Fields,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let target = match args.new {
        Some(title) => Target::New(args.fields.card(title)?),
        None => Target::Card(args.id.unwrap_or_default()),
    };
    let card = ui.with_board(|board| start(board, &target, args.lease))?;
    super::changed(ui, "Started", &card)
}
