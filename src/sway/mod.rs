//! Lifelike joint movement: sway, face following and recentring.

mod joint;
pub mod node;
mod reflexes;
#[cfg(test)]
mod tests;
