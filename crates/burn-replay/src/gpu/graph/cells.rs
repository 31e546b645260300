//! Shares memory among a graph's temporaries.
//!
//! A *cell* is one allocation, and its *tenants* are the temporaries that use it in turn. Sharing a cell
//! serialises them, so a cell stays idle between tenants for as many commands as the memory budget allows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The memory budget exceeds the tightest packing by this many bytes, or by a fifth if that is more.
const SPARE_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(super) struct Tenant {
    pub size: u64,
    /// The first and the last command that use the temporary.
    pub lifetime: [usize; 2],
}

pub(super) struct Cells {
    pub sizes: Vec<u64>,
    pub of_tenant: Vec<usize>,
}

impl Cells {
    pub fn new(tenants: &[Tenant]) -> Self {
        let tightest = Self::resting(tenants, 0);
        let most = tightest.bytes() + SPARE_BYTES.max(tightest.bytes() / 5);
        if tenants.iter().map(|tenant| tenant.size).sum::<u64>() <= most {
            let sizes = tenants.iter().map(|tenant| tenant.size).collect();
            return Self { sizes, of_tenant: (0..tenants.len()).collect() };
        }
        let mut looser =
            [128, 64, 32, 16, 8, 4, 2].into_iter().map(|rest| Self::resting(tenants, rest));
        looser.find(|cells| cells.bytes() <= most).unwrap_or(tightest)
    }

    pub fn bytes(&self) -> u64 {
        self.sizes.iter().sum()
    }

    /// Packs the largest first, each in the smallest cell that is free for its lifetime plus `rest` commands.
    fn resting(tenants: &[Tenant], rest: usize) -> Self {
        let mut order: Vec<_> = (0..tenants.len()).collect();
        order.sort_by_key(|&tenant| Reverse(tenants[tenant].size));
        let mut cells = Self { sizes: Vec::new(), of_tenant: vec![0; tenants.len()] };
        // For each cell, the intervals of commands in which it is occupied, as a map from start to end.
        let mut stays: Vec<BTreeMap<usize, usize>> = Vec::new();
        for tenant in order {
            let Tenant { size, lifetime: [start, last] } = tenants[tenant];
            let is_free = |stays: &BTreeMap<usize, usize>| {
                stays.range(..=last + rest).next_back().is_none_or(|(_, &end)| end < start)
            };
            // Skip cells over 16 times as large: sharing one would add dependencies and save almost nothing.
            let suitable =
                cells.sizes.iter().enumerate().rev().take_while(|(_, cell)| **cell / 16 <= size);
            let cell = suitable
                .map(|(cell, _)| cell)
                .find(|&cell| is_free(&stays[cell]))
                .unwrap_or_else(|| {
                    stays.push(BTreeMap::new());
                    stays.len() - 1
                });
            if cell == cells.sizes.len() {
                cells.sizes.push(size);
            }
            stays[cell].insert(start, last + rest);
            cells.of_tenant[tenant] = cell;
        }
        cells
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tenants_of_one_cell_fit_it_and_never_meet() {
        let tenants: Vec<_> = (0..300)
            .map(|at| Tenant {
                size: (1 + at as u64 * 37 % 61) << 20,
                lifetime: [at, at + at * 7 % 23],
            })
            .collect();
        let cells = Cells::new(&tenants);
        for (at, (one, &cell)) in tenants.iter().zip(&cells.of_tenant).enumerate() {
            assert!(one.size <= cells.sizes[cell]);
            let mut later = tenants.iter().zip(&cells.of_tenant).skip(at + 1);
            assert!(later.all(|(other, &its)| its != cell || other.lifetime[0] > one.lifetime[1]));
        }
    }

    #[test]
    fn a_chain_of_large_buffers_takes_two_cells_and_small_ones_share_none() {
        let chain =
            |size| (0..100).map(|at| Tenant { size, lifetime: [at, at + 1] }).collect::<Vec<_>>();
        assert_eq!([1 << 30, 1 << 10].map(|size| Cells::new(&chain(size)).sizes.len()), [2, 100]);
    }
}
