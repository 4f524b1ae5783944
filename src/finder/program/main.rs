//! The finder's program: OWL-ViT (Minderer et al., arXiv 2205.06230) on the processor.
//!
//! It is a binary of its own so that the nodes link no inference code, and so that the model
//! leaves memory when it ends.

mod digest;
mod fetch;
mod find;
mod kinds;
mod layers;
mod nouns;
mod serve;
mod text;
mod tokens;
mod transformer;
mod vision;
mod weights;
mod wording;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};
use finder::DEFAULT_MODEL;

/// Finds things in pictures by any words, on this machine.
#[derive(Parser)]
#[command(name = "autonomous_ai", bin_name = "finder", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Downloads a model, or checks and mends one that is here. HF_ENDPOINT and HF_TOKEN apply.
    Fetch {
        /// An OWL-ViT's name on Hugging Face.
        #[arg(default_value = DEFAULT_MODEL)]
        name: String,
    },
    /// Prints a line of JSON for each picture, with the things named and the people in it.
    Find(find::Search),
    /// Answers perception, which starts it.
    Serve { folder: PathBuf },
}

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match command {
        Command::Fetch { name } => runtime()?.block_on(fetch::run(&name)),
        Command::Find(search) => runtime()?.block_on(search.run()),
        Command::Serve { folder } => serve::run(&folder),
    }
}
