//! The constants of the cost model.

burn_complex::cost_weights! {
    /// Fitted on an H100, through CUDA and through Vulkan, to 5000 passes of many lengths and shapes. On that
    /// data, the shape with the lowest estimate is on average 3% slower than the fastest.
    Weights {
        /// Instructions that take as long as reading or writing one complex value in global memory.
        transfer: 89.0,
        /// Instructions to start a thread and find its lines.
        thread: 180.0,
        /// Instructions to compute a butterfly's indices.
        butterfly: 26.5,
        /// Instructions to compute a butterfly's indices, when that needs a division.
        divided_butterfly: 33.0,
        /// Instructions per value of a butterfly, beyond its codelet.
        value: 2.7,
        /// Instructions per value for each factor of two in a codelet.
        radix_two: 2.4,
        /// Instructions per point to load and store it.
        point: 35.0,
        /// Instructions per point for a staged load.
        staged_load: 5.0,
        /// Instructions per point for a staged store.
        staged_store: 5.0,
        /// Instructions per point for the twiddle between two passes.
        rotation: 10.0,
        /// Instructions per point to combine a bin with its mirror image.
        mirroring: 16.0,
        /// Instructions per point for Rader's reordering.
        rader: 26.0,
        /// Instructions per value for the second turn of an exchange.
        exchange_turn: 2.4,
        /// Instructions per point for the second turn of a staged copy.
        copy_turn: 8.0,
        /// Instructions per point for the second turn of Rader's reordering.
        rader_turn: 34.0,
        /// Instructions per point when a thread needs different window weights in each round.
        window: 15.5,
        /// Relative cost of each round of loads that waits for the one before it.
        late_load: 0.02,
        /// Relative penalty for a first stage with over 16 twiddles.
        many_twiddles: 0.12,
        /// Relative penalty for a cube of under 128 threads.
        small_cube: 0.1,
        /// Relative penalty for a cube of over 512 threads.
        large_cube: 0.06,
        /// Relative penalty for stores that write partial sectors.
        ragged: 0.05,
        /// Relative penalty for taking turns.
        turns: 0.015,
        /// Relative penalty for needing more registers than a thread gets.
        spill: 5.0,
        /// Registers that a thread needs besides its values.
        spare_registers: 24.0,
        /// The most registers that a thread should need.
        most_registers: 104.0,
        /// Extra transfers to read a tile whose columns span few sectors.
        narrow_read: 0.22,
        /// Extra transfers to write a tile whose columns span few sectors.
        narrow_write: 0.4,
        /// Extra transfers to read columns that are not aligned to a sector.
        unaligned_read: 0.16,
        /// Extra transfers to write columns that are not aligned to a sector.
        unaligned_write: 3.2,
        /// The fraction of the samples of overlapping frames that goes through global memory.
        frame_share: 0.3,
        /// Likely register use: the fixed number per thread.
        likely_registers: 12.7,
        /// Likely register use per float that a thread holds.
        likely_per_float: 1.38,
        /// Likely extra register use per float, if the tile convolves.
        likely_convolving: 0.2,
        /// Minimum register use: the fixed number per thread.
        least_registers: 16.0,
        /// Minimum extra register use per float, beyond the float's own register, if the tile convolves.
        least_convolving: 0.5,
        /// Relative stall at barriers with one resident cube.
        cube_stall: 0.71,
        /// Relative stall with one resident warp.
        warp_stall: 5.4,
        /// Relative stall when a cube's warp count is not a multiple of four.
        idle_scheduler: 0.4,
        /// Relative delay of global memory with one resident cube.
        cube_delay: 0.04,
        /// Bytes of shared memory that cubes can take from the cache without delaying loads.
        harmless_bytes: 153_600.0,
        /// Relative delay of global memory when cubes take twice `harmless_bytes`.
        cache_delay: 0.2,
    }
}
