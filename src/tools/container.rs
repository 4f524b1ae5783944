use clap::{Parser, builder::PossibleValuesParser};

use crate::NODES;

/// Runs several nodes in one process, which takes less memory than one for each
#[derive(Parser)]
struct Arguments {
    /// motion is not among them: it must outlive the others, to stop the robot
    #[arg(required = true, value_parser = PossibleValuesParser::new(NODES.into_iter().filter(|node| *node != "motion")))]
    nodes: Vec<String>,
}

/// Those on the command line, each once.
pub fn nodes() -> Vec<&'static str> {
    let Arguments { nodes } = super::arguments();
    NODES.into_iter().filter(|node| nodes.iter().any(|named| named == node)).collect()
}
