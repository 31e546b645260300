//! The constants of the cost model.

burn_complex::cost_weights! {
    /// Fitted on an H100, through CUDA and through Vulkan, to 5000 passes of many lengths and shapes. Among
    /// those, the shape with the least estimate is 3% slower than the best in the mean.
    Weights {
        /// Instructions that take as long as reading or writing one complex value in global memory.
        transfer: 89.0,
        /// Instructions to start a thread and find its lines.
        thread: 180.0,
        /// Instructions to find a butterfly's values.
        butterfly: 26.5,
        /// The same, where its place in the tile takes a division.
        divided_butterfly: 33.0,
        /// Instructions per value of a butterfly, beyond its codelet.
        value: 2.7,
        /// Instructions per value for each factor of two in a codelet.
        radix_two: 2.4,
        /// Instructions per point: to load and store it,
        point: 35.0,
        /// to stage its load,
        staged_load: 5.0,
        /// to stage its store,
        staged_store: 5.0,
        /// for the twiddle between two passes,
        rotation: 10.0,
        /// to combine a bin with its mirror image,
        mirroring: 16.0,
        /// for Rader's reordering,
        rader: 26.0,
        /// for the second turn of an exchange,
        exchange_turn: 2.4,
        /// for the second turn of a staged copy,
        copy_turn: 8.0,
        /// for the second turn of Rader's reordering,
        rader_turn: 34.0,
        /// and where a thread meets other weights of the window in each round.
        window: 15.5,
        /// Relative cost of each round of loads that waits for the one before it.
        late_load: 0.02,
        /// Relative risk: of a first stage with over 16 twiddles,
        many_twiddles: 0.12,
        /// of a cube of under 128 threads,
        small_cube: 0.1,
        /// of a cube of over 512,
        large_cube: 0.06,
        /// of stores that split sectors,
        ragged: 0.05,
        /// of taking turns,
        turns: 0.015,
        /// and of needing more registers than a thread gets.
        spill: 5.0,
        /// Registers that a thread needs besides its values.
        spare_registers: 24.0,
        /// The most registers that a thread should need.
        most_registers: 104.0,
        /// Extra transfers where columns fill few sectors: to read,
        narrow_read: 0.22,
        /// and to write.
        narrow_write: 0.4,
        /// Extra transfers where columns start off a sector: to read,
        unaligned_read: 0.16,
        /// and to write.
        unaligned_write: 3.2,
        /// The share of overlapping frames that passes through global memory.
        frame_share: 0.3,
        /// The registers that a compiler is likely to use: for any thread,
        likely_registers: 12.7,
        /// for each float that it holds,
        likely_per_float: 1.38,
        /// and for each again, if it convolves.
        likely_convolving: 0.2,
        /// The fewest that it can use: for any thread,
        least_registers: 16.0,
        /// and for each float beyond its own, if it convolves.
        least_convolving: 0.5,
        /// Relative stalls: at barriers with one resident cube,
        cube_stall: 0.71,
        /// with one resident warp,
        warp_stall: 5.4,
        /// and where warps do not come in fours.
        idle_scheduler: 0.4,
        /// Relative delay of global memory with one resident cube.
        cube_delay: 0.04,
        /// Bytes of shared memory that cubes can take from the cache without delaying loads.
        harmless_bytes: 153_600.0,
        /// Relative delay if they take twice that.
        cache_delay: 0.2,
    }
}
