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
    load = 0.784,
    store = 0.904,
    shuffle = 0.335,
    /// For one instruction, as a share of the cycle that the issue width suggests.
    issue = 1.21,
    /// From a store to the load that needs it.
    forwarding = 10.4,
    /// To enter and leave a loop that LLVM has made, and one of ours.
    llvm_entry = 4.45,
    entry = 8.41,
    /// The share of the work that is left where LLVM joins neighbouring statements.
    llvm_pairing = 0.894,
    /// From a vector's lanes, through memory, back into a vector.
    scattering = 9.87,
    /// The share of a scalar iteration's time that one in the corner of a triangular block takes.
    corner = 0.565,
    /// More, for a block that may have edges.
    block_entry = 5.93,
    /// To leave a loop whose length the branch predictor cannot know.
    surprise = 2.19,
    /// The instructions that a core looks ahead past the end of such loops.
    llvm_window = 717.0,
    window = 524.0,
    /// Beside its work, for each iteration at an edge.
    edge = 1.56,
    /// To move one element of a partial block through the stage.
    staging = 1.91,
    /// To pack one vector, to transpose one, and to pack one scalar.
    packing = 3.29,
    transposing = 4.26,
    scalar_packing = 1.0,
    /// For a line that misses the first, the second or the third level of the cache, in a stream that
    /// the prefetchers follow.
    stream_1 = 1.27,
    stream_2 = 1.66,
    stream_3 = 4.02,
    /// The same for one that they do not.
    scatter_1 = 1.3,
    scatter_2 = 2.7,
    scatter_3 = 6.65,
    /// The lines at the start of a row that they miss.
    ramp = 5.93,
    /// One of many rows that collide costs this many times as much.
    collision = 1.15,
    /// A line that is written costs this many times as much.
    writing = 1.83,
    /// The share of the shorter of computing and waiting that the longer does not hide.
    exposed = 0.447,
    /// How many times longer the accumulators' loads and stores take than they would in a loop.
    exchange = 0.91,
    /// To claim a slot and empty its panels.
    panels = 185.0,
    /// To call new code, and for each check at its entry.
    call = 31.2,
    check = 3.64,
}

impl Weights {
    /// With what differs most between calls at its dearest.
    pub fn pessimistic(self) -> Self {
        Self {
            scatter_2: 2.0 * self.scatter_2,
            scatter_3: 3.0 * self.scatter_3,
            collision: 2.0 * self.collision,
            stream_3: 2.0 * self.stream_3,
            edge: 2.0 * self.edge,
            staging: 1.5 * self.staging,
            panels: 4.0 * self.panels,
            window: 0.25 * self.window,
            ..self
        }
    }
}
