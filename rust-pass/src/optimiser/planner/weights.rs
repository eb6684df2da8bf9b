//! The numbers of the cost model that are not in a processor's manual. `scripts/bench calibrate` fits them.

macro_rules! weights {
    ($($(#[$meta:meta])* $name:ident = $value:expr,)*) => {
        /// In cycles, unless a comment says otherwise.
        #[derive(Clone, Copy, Debug)]
        pub struct Weights {
            $($(#[$meta])* pub $name: f64,)*
        }

        impl Default for Weights {
            fn default() -> Self {
                Self { $($name: $value,)* }
            }
        }

        impl Weights {
            pub fn each(&mut self) -> Vec<(&'static str, &mut f64)> {
                vec![$((stringify!($name), &mut self.$name),)*]
            }
        }
    };
}

weights! {
    load = 0.5,
    store = 1.0,
    shuffle = 0.5,
    /// For one instruction, as a share of the cycle that the issue width suggests.
    issue = 1.15,
    /// From a store to the load that needs it.
    forwarding = 7.0,
    /// To enter and leave a loop that LLVM has made, and one of ours.
    llvm_entry = 6.0,
    entry = 8.0,
    /// The share of the work that is left where LLVM has a trick that we lack.
    llvm_idioms = 0.55,
    /// From a vector's lanes, through memory, back into a vector.
    scattering = 14.0,
    /// The share of a scalar iteration's time that one in the corner of a triangular block takes.
    corner = 0.8,
    /// More, for a block that may have edges.
    block_entry = 8.0,
    /// To leave a loop whose length the branch predictor cannot know.
    surprise = 12.0,
    /// The instructions that a core looks ahead.
    window = 160.0,
    /// Beside its work, for each iteration at an edge.
    edge = 2.0,
    /// To move one element of a partial block through the stage.
    staging = 3.0,
    /// To pack one vector, to transpose one, and to pack one scalar.
    packing = 2.0,
    transposing = 3.0,
    scalar_packing = 1.0,
    /// For a line that misses the first, the second or the third level of the cache, in a stream that
    /// the prefetchers follow.
    stream_1 = 2.0,
    stream_2 = 1.5,
    stream_3 = 6.0,
    /// The same for one that they do not.
    scatter_1 = 2.5,
    scatter_2 = 6.0,
    scatter_3 = 20.0,
    /// A line that is written costs this many times as much.
    writing = 1.5,
    /// The share of the shorter of computing and waiting that the longer does not hide.
    exposed = 0.3,
    /// To call new code, and for each check at its entry.
    call = 40.0,
    check = 6.0,
}
