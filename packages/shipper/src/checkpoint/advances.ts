import type { Place } from './places';
import type { Progress } from './progress';
import type { SavedProgress } from './saved';

/** The places whose progress one checkpointer has yet to get acknowledged. */
export class Advances {
  private readonly places = new Set<Place>();

  constructor(private readonly onAdvance: () => void) {}

  add(place: Place, progress: Progress): void {
    place.appended = progress;
    this.places.add(place);
    this.onAdvance();
  }

  /** The progress that has been made since the last call. */
  take(): SavedProgress[] {
    const snapshot = [...this.places].map(({ id, appended }) => ({ id, progress: appended }));
    this.places.clear();
    return snapshot;
  }
}
