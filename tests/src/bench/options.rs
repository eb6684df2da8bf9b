//! The options of the suites that measure the optimiser.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::compilers::Peer;

#[derive(clap::Args)]
#[command(next_help_heading = "The suites optimiser, unseen, applications, dense and compile")]
#[group(id = "optimiser")]
pub struct Options {
    /// Only the kernels whose names contain one of these
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    filter: Vec<String>,
    /// Take the best of this many runs of each program
    #[arg(long, default_value = "3")]
    pub rounds: NonZeroUsize,
    /// The targets. The suite dense is always native, as OpenBLAS is
    #[arg(long, value_delimiter = ',', default_value = "native,x86-64")]
    pub march: Vec<String>,
    /// The other compilers
    #[arg(long, value_delimiter = ',', default_value = "polly,polly-stripmine,gcc,new-gcc,icx")]
    peers: Vec<Peer>,
    /// Leave out the other compilers
    #[arg(long, conflicts_with = "peers")]
    no_peers: bool,
    /// Write an SVG bar chart of the compilers' geometric means
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
    /// The sizes of the suite dense
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "100,500,1024,2000")]
    pub sizes: Vec<u32>,
    /// The largest of those at which to compare our bits with plain clang's, which is slow
    #[arg(long, value_name = "N", default_value_t = 500)]
    pub check_up_to: u32,
}

impl Options {
    pub fn wants(&self, kernel: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|text| kernel.contains(text))
    }

    pub fn peers(&self) -> &[Peer] {
        if self.no_peers { &[] } else { &self.peers }
    }
}
