//! Dividing a survey among threads, folder by folder.

use std::ops::Range;

use bstr::ByteSlice;

use super::SurveyPlan;
use crate::{Buffer, Result, tick, tick_bytes};

/// This bounds the time between two ticks.
const MAX_FILES_IN_TASK: usize = 256;
/// Listing a folder takes about as long as describing this many files.
const LISTING_COST: usize = 8;

/// What one thread does in one folder.
pub struct Task<'f> {
    /// With a final slash, or empty for the top.
    pub folder: &'f [u8],
    /// The files to test, which lie right in the folder.
    pub tested: Range<usize>,
    /// All the files below the folder, if this task lists it.
    pub below: Option<Range<usize>>,
}

/// Whether the guest sees another mount in `folder`, or in its place.
pub fn meets_mount(folder: &[u8], mount_points: &[Vec<u8>]) -> bool {
    mount_points
        .iter()
        .any(|point| folder.starts_with(point) || folder_of(&point[..point.len() - 1]) == folder)
}

fn folder_of(path: &[u8]) -> &[u8] {
    &path[..path.rfind_byte(b'/').map_or(0, |slash| slash + 1)]
}

/// The tasks of a plan, in the order of its files.
pub fn divide<'f>(plan: &SurveyPlan<'_, 'f>) -> Result<Buffer<Task<'f>>> {
    let mut tasks = Buffer::<Task>::new();
    // The first task of each folder above the current file.
    let mut open = Buffer::<usize>::new();
    for (position, &file) in plan.files.iter().enumerate() {
        tick()?;
        let folder = folder_of(file);
        let new_task = |folder, below| Task {
            folder,
            tested: position..position,
            below,
        };
        let continues = tasks
            .last()
            .is_some_and(|last| last.folder == folder && last.tested.len() < MAX_FILES_IN_TASK);
        if !continues {
            while let Some(&first) = open.last()
                && !folder.starts_with(tasks[first].folder)
            {
                tick_bytes(folder.len())?;
                if let Some(below) = &mut tasks[first].below {
                    below.end = position;
                }
                open.pop();
            }
            let mut entered = open.last().map_or(0, |&first| tasks[first].folder.len());
            // The top, and a folder that has a task already, are not listed by this one.
            if entered == folder.len() {
                tasks.push(new_task(folder, None))?;
            }
            while let Some(slash) = folder[entered..].find_byte(b'/') {
                tick()?;
                entered += slash + 1;
                let below = plan.lists_folders.then_some(position..plan.files.len());
                open.push(tasks.len())?;
                tasks.push(new_task(&folder[..entered], below))?;
            }
        }
        if let Some(task) = tasks.last_mut()
            && plan.test.is_some()
        {
            task.tested.end = position + 1;
        }
    }
    Ok(tasks)
}

impl Task<'_> {
    /// About how many calls to the host it takes.
    pub fn cost(&self) -> usize {
        self.tested.len() + self.below.as_ref().map_or(1, |_| LISTING_COST)
    }
}
