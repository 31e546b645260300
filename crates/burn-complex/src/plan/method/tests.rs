use super::*;
use crate::plan::contraction::Strided;
use crate::plan::product::matmul;
use crate::plan::storage::Format;

/// The least that WebGPU promises.
const SMALL: Limits =
    Limits { shared_bytes: 16 << 10, buffer_bytes: 128 << 20, tensor_cores: false, ..Limits::H100 };

fn product([batch, rows, depth, columns]: [usize; 4]) -> Contraction {
    let [lhs, rhs, output] = [[rows, depth], [depth, columns], [rows, columns]]
        .map(|[down, across]| Strided::packed(Format::Split, &[batch, down, across]));
    matmul([&lhs, &rhs], [false; 2], None, &output)
}

fn multiplier(sizes: [usize; 4], allows_tf32: bool, limits: &Limits) -> Multiplier {
    match Method::new(&product(sizes), allows_tf32, limits) {
        Method::Tiled { tiling, .. } => tiling.multiplier,
        Method::Direct { .. } => Multiplier::Plain,
    }
}

#[test]
fn only_large_products_are_rounded_and_only_if_allowed() {
    assert_eq!(multiplier([1, 256, 256, 256], true, &Limits::H100), Multiplier::Tf32);
    assert_eq!(multiplier([1, 256, 256, 256], false, &Limits::H100), Multiplier::SplitTf32);
    assert_eq!(multiplier([1, 256, 256, 256], true, &SMALL), Multiplier::Plain);
    assert_eq!(multiplier([1, 128, 128, 128], true, &Limits::H100), Multiplier::Plain);
    assert_eq!(multiplier([1 << 20, 16, 16, 16], true, &Limits::H100), Multiplier::Plain);
}

#[test]
fn tiny_matrices_take_no_tiles() {
    assert!(matches!(
        Method::new(&product([1 << 18, 4, 4, 4]), true, &Limits::H100),
        Method::Direct { .. }
    ));
}

#[test]
fn a_deep_product_is_split_to_fill_the_device() {
    let method = Method::new(&product([1, 64, 1 << 17, 64]), true, &Limits::H100);
    let Method::Tiled { tiling, slabs_per_split } = method else { panic!("{method:?}") };
    let cubes = tile_count(&tiling, &product([1, 64, 1, 64]))
        * ((1 << 17) / SLAB).div_ceil(slabs_per_split);
    assert!(cubes >= Limits::H100.multiprocessors / 2, "{method:?}");
}

#[test]
fn warps_are_light_only_where_memory_sets_the_pace() {
    let blocks = |sizes| match Method::new(&product(sizes), true, &Limits::H100) {
        Method::Tiled { tiling, .. } => tiling.tile.blocks[0] * tiling.tile.blocks[1],
        direct => panic!("{direct:?}"),
    };
    assert_eq!(blocks([2000, 32, 48, 64]), STREAMING_BLOCKS);
    assert!(blocks([1, 3000, 3000, 3000]) > STREAMING_BLOCKS);
}

#[test]
fn every_tile_fits_its_device() {
    let lens = [3, 17, 64, 1001, 4096];
    for at in 0..lens.len().pow(3) {
        let [rows, depth, columns] = [at % 5, at / 5 % 5, at / 25].map(|at| lens[at]);
        for limits in [Limits::H100, SMALL, Limits { float_bytes: 8, ..SMALL }] {
            if let Method::Tiled { tiling, .. } =
                Method::new(&product([1, rows, depth, columns]), true, &limits)
            {
                assert!(tiling.shared_len() * 2 * limits.float_bytes <= limits.shared_bytes);
                assert!(tiling.tile.threads() <= 256);
            }
        }
    }
}
