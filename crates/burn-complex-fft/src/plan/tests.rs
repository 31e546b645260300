use burn_complex::contract::Limits;

use super::*;

const LARGE: Budget = Budget::new(Limits::H100);
/// The least that WebGPU promises.
const SMALL: Budget = budget(16 << 10, 256, 4);

const fn budget(shared_bytes: usize, threads: usize, float_bytes: usize) -> Budget {
    Budget::new(Limits { shared_bytes, threads, float_bytes, ..Limits::H100 })
}

pub(crate) fn problem(n: usize, real_side: RealSide, across: bool, limits: Budget) -> Problem {
    let buffer = Buffer {
        format: Format::Split,
        unit_step: !across,
        across,
        dense: !across,
        pairable: false,
        folded: false,
    };
    Problem {
        task: Task::Transform,
        n,
        real_side,
        input: buffer,
        output: buffer,
        boundary: Boundary::Unreached,
        framed: false,
        has_gains: false,
        finish: Finish::Plain,
        cropped: false,
        overlap: None,
        limits,
    }
}

fn passes(n: usize, limits: Budget) -> usize {
    Recipe::new(n, RealSide::Neither, &limits).steps(false).len()
}

fn shared_bytes(tile: &Tile, limits: &Budget) -> usize {
    (tile.shared_len * limits.value_bytes()) >> u32::from(tile.takes_turns())
}

#[test]
fn lengths_get_the_fewest_passes() {
    assert_eq!([4096, 16384, 1001, 4099].map(|n| passes(n, LARGE)), [1; 4]);
    assert_eq!([65536, 44100, 1 << 22].map(|n| passes(n, LARGE)), [2; 3]);
    assert_eq!([1 << 24, 65537].map(|n| passes(n, LARGE)), [3; 2]);
    assert_eq!([4096, 8192].map(|n| passes(n, SMALL)), [1, 2]);
    let whole = Budget { takes_turns: Some(false), ..SMALL };
    assert_eq!([2048, 4096].map(|n| passes(n, whole)), [1, 2]);
}

#[test]
fn only_large_primes_need_bluestein() {
    let is_bluestein = |n| {
        let recipe = Recipe::new(n, RealSide::Neither, &LARGE);
        recipe.is_padded() || recipe.factors[0].is_bluestein()
    };
    assert!(![1, 17, 31 * 29, 44100].into_iter().any(is_bluestein));
    assert!([83, 2 * 97, 65537].into_iter().all(is_bluestein));
}

#[test]
fn a_prime_after_a_smooth_length_needs_no_padding() {
    let first = |n, limits| Recipe::new(n, RealSide::Neither, &limits).factors[0];
    for (n, prime) in [(37, 37), (1301, 1301), (3001, 3001), (12289, 12289), (101 * 125, 101)] {
        assert_eq!((first(n, LARGE).points, first(n, LARGE).len), (prime, prime - 1));
    }
    assert!(!first(12289, SMALL).is_rader());
}

#[test]
fn an_awkward_factor_is_padded_alone() {
    for n in [101 * 125, 101 * 103, 37 * 4096, 10 * 1327, 2 * 5867] {
        let recipe = Recipe::new(n, RealSide::Neither, &LARGE);
        assert_eq!((recipe.factors.len(), recipe.is_padded()), (2, false), "{n}: {recipe:?}");
    }
}

#[test]
fn long_real_transforms_stay_packed() {
    for real_side in [RealSide::Input, RealSide::Output] {
        assert_eq!(Recipe::new(65536, real_side, &LARGE).padded_len, 32768);
    }
}

#[test]
fn radices_are_few_and_even() {
    assert_eq!(LARGE.radices(1024), [32, 32]);
    assert_eq!(SMALL.radices(1024), [16, 8, 8]);
    assert_eq!(SMALL.radices(1001), [13, 11, 7]);
    assert_eq!(SMALL.radices(1), [1]);
}

#[test]
fn stores_fill_whole_sectors() {
    let tile = |n| Plan::new(&problem(n, RealSide::Neither, false, LARGE)).passes.remove(0).tile;
    for n in [1000, 3000, 6000] {
        let Tile { stages, staged_store, .. } = tile(n);
        assert!(stages[stages.len() - 1].partition.width.is_multiple_of(SECTOR), "{n}: {stages:?}");
        assert_eq!(staged_store, None, "{n}");
    }
    for n in [17, 1001, 2187] {
        assert!(tile(n).staged_store.is_some_and(|staging| staging.is_run), "{n}");
    }
}

#[test]
fn every_tile_fits_its_device() {
    let double = Budget::new(Limits { float_bytes: 8, emulated: true, ..SMALL.device });
    for n in (1..70).chain([127, 400, 961, 1009, 2017, 2048, 4099, 12625, 16384, 29791, 44100]) {
        for (limits, real_side, across) in [
            (LARGE, RealSide::Neither, false),
            (SMALL, RealSide::Input, true),
            (Budget { takes_turns: Some(true), ..SMALL }, RealSide::Output, false),
            (double, RealSide::Output, false),
        ] {
            for Pass { tile, .. } in Plan::new(&problem(n, real_side, across, limits)).passes {
                assert!(
                    shared_bytes(&tile, &limits) <= limits.device.shared_bytes,
                    "{n}: {tile:?}"
                );
                assert!(tile.threads <= limits.device.threads, "{n}: {tile:?}");
            }
        }
    }
}

#[test]
fn little_shared_memory_is_shared_by_several_cubes() {
    let limits = budget(48 << 10, 1024, 4);
    for (n, real_side) in
        [(3000, RealSide::Neither), (4096, RealSide::Neither), (4096, RealSide::Input)]
    {
        let tile = Plan::new(&problem(n, real_side, false, limits)).passes.remove(0).tile;
        assert!(tile.takes_turns(), "{n}: {tile:?}");
        assert!(2 * shared_bytes(&tile, &limits) <= limits.device.shared_bytes, "{n}: {tile:?}");
    }
}

#[test]
fn cubes_on_metal_leave_each_thread_its_registers() {
    let most_threads = |threads| {
        let limits = budget(32 << 10, threads, 4);
        let plans =
            [961, 1009, 2039, 3125, 3375, 3993, 4095, 4096, 44100].into_iter().flat_map(|n| {
                [false, true]
                    .map(|across| Plan::new(&problem(n, RealSide::Neither, across, limits)))
            });
        plans.flat_map(|plan| plan.passes).map(|pass| pass.tile.threads).max()
    };
    assert!(most_threads(1024) > Some(256), "{:?}", most_threads(1024));
    assert_eq!(most_threads(256), Some(256));
}

#[test]
fn tables_keep_to_their_bound() {
    for n in [97, 1009, 4096, 29 * 29 * 29, 2 * 17 * 17 * 19, 12625, 2 * 49 * 49 * 56] {
        for real_side in [RealSide::Neither, RealSide::Input, RealSide::Output] {
            let bound = Recipe::new(n, real_side, &SMALL).table_bound(false, &SMALL);
            assert!(Plan::new(&problem(n, real_side, false, SMALL)).table.len() <= bound, "{n}");
        }
    }
    let (n, mut real) = (49 * 49 * 56, problem(49 * 49 * 56, RealSide::Neither, false, SMALL));
    (real.task, real.input.format, real.output.format) =
        (Task::Convolution, Format::Real, Format::Real);
    let bound = Recipe::new(2 * n, RealSide::Input, &SMALL).table_bound(true, &SMALL);
    assert!(Plan::new(&real).table.len() <= bound);

    // The least that WebGPU promises to bind.
    for (n, real_side) in [(1 << 24, RealSide::Input), (4_194_301, RealSide::Neither)] {
        let bound = Recipe::new(n, real_side, &SMALL).table_bound(false, &SMALL);
        assert!(bound * SMALL.value_bytes() <= 128 << 20, "{n}");
    }
}
