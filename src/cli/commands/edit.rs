use std::io::{self, IsTerminal};
use std::path::Path;

use crate::cli::args::{self, CardFields};
use crate::cli::programs;
use crate::cli::ui::Ui;
use crate::error::{Code, Context, Error, Result};
use crate::model::{Card, CurrentCard, Field, List, limits};
use crate::ops::edit::{Changes, edit_all};
use crate::ops::edit_form;
use crate::{env, input};

#[derive(clap::Args)]
#[command(after_help = "With no option, opens the card in the editor that git uses.")]
pub struct Args {
    /// The cards [default: the one claimed here]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Replace the title
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    #[command(flatten)]
    fields: CardFields,
    /// Remove a label; may be repeated
    #[arg(long, value_name = "LABEL")]
    remove_label: Vec<String>,
    /// Stop waiting for a card; may be repeated
    #[arg(long, value_name = "ID")]
    remove_after: Vec<String>,
    /// Remove a glob from the scope; may be repeated
    #[arg(long, value_name = "GLOB")]
    remove_scope: Vec<String>,
    /// Remove a criterion, given by its whole text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    remove_criterion: Vec<String>,
    /// Remove the links to a card that do not block; may be repeated
    #[arg(long, value_name = "ID")]
    remove_link: Vec<String>,
    /// Make it part of no other card
    #[arg(long, conflicts_with = "parent")]
    remove_parent: bool,
}

pub fn run(args: Args, ui: &mut Ui) -> Result<()> {
    let fields = args.fields;
    let plain = [
        fields.priority.map(Field::Priority),
        fields.due.map(|due| Field::Due(due.0)),
        fields.defer.map(|defer| Field::Defer(defer.0)),
        fields.size.map(|size| Field::Size(size.0)),
        fields.workflow.map(|workflow| Field::Workflow(workflow.0)),
    ];
    let mut changes = Changes {
        title: args.title,
        body: fields.body.map(|body| args::or_stdin("body", &body)).transpose()?,
        plain: plain.into_iter().flatten().collect(),
        parent: (args.remove_parent || fields.parent.is_some()).then_some(fields.parent),
        target: fields.target.map(|target| target.0),
        assignee: fields.assignee.map(|assignee| assignee.0),
        lists: vec![
            (List::Labels, fields.label, args.remove_label),
            (List::After, fields.after, args.remove_after),
            (List::Scope, fields.scope, args.remove_scope),
            (List::Criteria, fields.criterion, args.remove_criterion),
            (List::Related, fields.related, args.remove_link.clone()),
            (List::DiscoveredFrom, fields.discovered_from, args.remove_link.clone()),
            (List::DuplicateOf, fields.duplicate_of, args.remove_link),
        ],
    };
    changes.lists.retain(|(_, add, remove)| !add.is_empty() || !remove.is_empty());
    let is_several = args.ids.len() > 1;
    if is_several && changes.title.is_some() {
        return Err(Error::new(Code::Usage, "--title is for one card")
            .hint("a title of several words goes in quotes"));
    }
    if changes == Changes::default() {
        return if is_several { Err(nothing_to_change()) } else { in_editor(&args.ids, ui) };
    }
    let cards =
        ui.with_board(|board| edit_all(board, &board.cards_or_claimed(&args.ids)?, &changes))?;
    super::print_all_changed(ui, "Edited", &cards, args.ids.len())
}

fn nothing_to_change() -> Error {
    Error::new(Code::Usage, "nothing to change").hint("`git board edit -h` lists the fields")
}

fn in_editor(ids: &[String], ui: &mut Ui) -> Result<()> {
    // Git's default editor would wait for ever with no terminal.
    let has_terminal = io::stdin().is_terminal() && env::is_on_terminal();
    let (editor, seen) = ui.with_board(|board| {
        let editor = board.editor(has_terminal).ok_or_else(nothing_to_change)?;
        Ok((editor, board.cards_or_claimed(ids)?.remove(0)))
    })?;
    let before = edit_form::text_of(&seen);
    let mut builder = tempfile::Builder::new();
    let name = format!("card-{}-", seen.id);
    let file = builder.prefix(&name).suffix(".md").tempfile().cannot("make a file to edit")?;
    let file = file.into_temp_path();
    std::fs::write(&file, &before).cannot("make a file to edit")?;
    let edited = programs::edit(&editor, &file).and_then(|()| apply(&file, &seen, ui));
    match edited {
        Ok(card) => super::print_changed(ui, "Edited", &card),
        Err(error) if std::fs::read(&file).is_ok_and(|now| now != before.as_bytes()) => {
            let kept = file.keep().map_err(|failure| failure.error).cannot("keep your text")?;
            Err(error.hint(format!("nothing is changed; your text is in {}", kept.display())))
        }
        Err(error) => Err(error),
    }
}

/// Makes the changes that `file` has, to the card as it was `seen` before the editor opened.
fn apply(file: &Path, seen: &Card, ui: &mut Ui) -> Result<CurrentCard> {
    let text = String::from_utf8(input::read_file(file, "card", limits::EVENT)?)
        .map_err(|_| Error::new(Code::InvalidInput, "the card is not UTF-8 text"))?;
    let changes = edit_form::changes(seen, &text)?;
    if changes == Changes::default() {
        return Err(nothing_to_change());
    }
    Ok(ui.with_board(|board| edit_all(board, std::slice::from_ref(seen), &changes))?.remove(0))
}
