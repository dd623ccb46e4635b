use crate::lab::Lab;

pub fn run(_: &Lab) {}
