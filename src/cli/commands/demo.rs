use crate::cli::ui::Ui;
use crate::error::Result;
use crate::ops;
use crate::render::line::{Line, line};

pub fn run(ui: &mut Ui) -> Result<()> {
    let demo = ops::demo::demo()?;
    ui.result(&demo, |ui| {
        for (n, step) in demo.steps.iter().enumerate() {
            if let Some(remark) = step.remark {
                if n > 0 {
                    ui.print(Line::default());
                }
                ui.print(Line::default().dim(format!("# {remark}")));
            }
            ui.print(Line::default().bold(format!("$ {}", step.command)));
            ui.print_all(step.output.lines().map(line));
        }
        ui.print(Line::default());
        ui.print(line(format!("The repository is yours to explore: cd {}", demo.path)));
    });
    Ok(())
}
