//! Commands for `ros2 run` that are not nodes.

pub mod ask;
pub mod backup;
pub mod container;
pub mod key;
pub mod memory;
pub mod stop;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use support::data_files;

#[derive(clap::Args)]
struct Robot {
    /// The robot's ROS namespace
    #[arg(long, global = true, default_value = "/")]
    namespace: String,
    /// The robot's data_dir parameter, if it has one
    #[arg(long, global = true)]
    data_dir: Option<String>,
}

impl Robot {
    fn data_dir(&self) -> Result<PathBuf> {
        data_files::data_dir(self.data_dir.as_deref().unwrap_or_default(), &self.namespace)
    }
}

fn arguments<Arguments: clap::Parser>() -> Arguments {
    Arguments::parse_from(std::env::args_os().take_while(|argument| argument != "--ros-args"))
}

pub fn run<Arguments: clap::Parser>(main: fn(Arguments) -> Result<()>) -> ExitCode {
    match main(arguments()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure:#}");
            ExitCode::FAILURE
        }
    }
}
