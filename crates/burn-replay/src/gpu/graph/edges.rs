//! The dependencies between a graph's nodes.

use std::collections::HashMap;

/// A node's use of one piece of memory.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub memory: usize,
    pub writes: bool,
}

/// The nodes that have used a piece of memory: the last to write, and those that have read since.
#[derive(Default)]
struct Users {
    writer: Option<usize>,
    readers: Vec<usize>,
}

/// For each node, the fewest earlier nodes that it must wait for to give the results of running in order.
pub(super) fn edges(nodes: &[Vec<Access>]) -> Vec<Vec<usize>> {
    let mut users = HashMap::<usize, Users>::new();
    // For each node, a bitset of itself and every node that it depends on, directly or not.
    let mut ancestors: Vec<Vec<u64>> = Vec::new();
    let each = nodes.iter().enumerate().map(|(node, accesses)| {
        let mut after = Vec::new();
        for access in accesses {
            let users = users.entry(access.memory).or_default();
            after.extend(users.writer);
            if access.writes {
                after.append(&mut users.readers);
                users.writer = Some(node);
            } else {
                users.readers.push(node);
            }
        }
        after.sort_unstable_by(|one, other| other.cmp(one));
        let mut reached = vec![0; node / 64 + 1];
        reached[node / 64] = 1 << (node % 64);
        after.retain(|&earlier| {
            let is_needed = reached[earlier / 64] >> (earlier % 64) & 1 == 0;
            if is_needed {
                reached
                    .iter_mut()
                    .zip(&ancestors[earlier])
                    .for_each(|(own, theirs)| *own |= theirs);
            }
            is_needed
        });
        ancestors.push(reached);
        after
    });
    each.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(reads: &[usize], writes: &[usize]) -> Vec<Access> {
        let each = |list: &[usize], writes| {
            Vec::from_iter(list.iter().map(|&memory| Access { memory, writes }))
        };
        [each(reads, false), each(writes, true)].concat()
    }

    #[test]
    fn readers_run_side_by_side_and_a_writer_waits_for_them_all() {
        let nodes = [
            node(&[], &[0]),
            node(&[0], &[1]),
            node(&[0], &[2]),
            node(&[1], &[0]),
            node(&[0, 1, 2], &[2]),
            node(&[], &[2]),
        ];
        assert_eq!(edges(&nodes), [vec![], vec![0], vec![0], vec![2, 1], vec![3], vec![4]]);
    }
}
