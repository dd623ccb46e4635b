use super::html::Html;
pub fn panel(_: &crate::ops::Board) -> crate::error::Result<Html> {
    Ok(Html::default())
}
