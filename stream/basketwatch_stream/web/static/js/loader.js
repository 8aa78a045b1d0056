// Keeps one value current. While a load is under way, only the latest wish waits behind it.

const PATIENCE_MS = 1500;
const RETRY_MS = 1000;

export class Loader {
  value = null;
  error = null;
  loaded = null; // the wish that `value` or `error` answers
  #wish = null;
  #key = null;
  #settledKey = null;
  #retryAt = Infinity;
  #running = null;

  /** `load(wish, signal)` gives the value, and `changed` is called when it has come. */
  constructor(load, changed) {
    this.load = load;
    this.changed = changed;
  }

  get busy() {
    return this.#key !== this.#settledKey;
  }

  /** A slow load is given up for a new wish, unless the wish differs only in its `stamp`. */
  want(wish, stamp = null) {
    const subject = JSON.stringify(wish);
    this.#wish = wish;
    this.#key = JSON.stringify([subject, stamp]);
    const running = this.#running;
    if (running && running.subject !== subject && performance.now() > running.since + PATIENCE_MS) {
      running.control.abort();
    }
    if (!running && (this.busy || performance.now() > this.#retryAt)) this.#run();
  }

  /** Whether the value or error is that of the present wish, if perhaps of an older stamp. */
  get fits() {
    return JSON.stringify(this.loaded) === JSON.stringify(this.#wish);
  }

  async #run() {
    const [wish, key, control] = [this.#wish, this.#key, new AbortController()];
    this.#running = { subject: JSON.stringify(wish), since: performance.now(), control };
    let [value, error] = [null, null];
    try {
      value = await this.load(wish, control.signal);
    } catch (failure) {
      error = failure;
    }
    this.#running = null;
    if (!control.signal.aborted) {
      // Through an outage, what was last seen stays up.
      const keeps = error?.worthRetrying && this.value && this.fits;
      if (!keeps) Object.assign(this, { value, error, loaded: wish });
      this.#settledKey = key;
      this.#retryAt = error?.worthRetrying ? performance.now() + RETRY_MS : Infinity;
    }
    if (this.busy) this.#run();
    this.changed();
  }
}
