//! Every node's settings. Each is declared once, by the line that reads it.

pub mod brain;
pub mod console;
pub mod drives;
mod file;
pub mod motion;
pub mod perception;
mod reader;
pub mod skill_bridge;
mod store;
pub mod sway;
mod value;
pub mod voice;

pub use file::explain_parse_failure;
pub use reader::{Declaration, Reader};
pub use store::{Store, local_file};
pub use value::{Changes, Kind, Value, Values};

/// One node's settings.
pub trait Settings: Send + Sync + Sized + 'static {
    fn read(parameters: &mut Reader) -> Self;
}

/// What every node is told.
pub struct Common {
    pub use_sim_time: bool,
    pub data_dir: String,
}

impl Settings for Common {
    fn read(p: &mut Reader) -> Self {
        p.read_only(|p| Self {
            use_sim_time: p.flag("use_sim_time", false, "Follow /clock, not the wall clock."),
            data_dir: p.text(
                "data_dir",
                "",
                "Where data is stored. Empty: a folder for this namespace under $ROS_HOME/autonomous_ai.",
            ),
        })
    }
}

/// Settings from a JSON object of parameter names and values.
#[cfg(test)]
pub fn settings<S: Settings>(given: serde_json::Value) -> S {
    let given = serde_json::from_value(given).unwrap();
    Reader::read::<S>(&given).unwrap().0
}
