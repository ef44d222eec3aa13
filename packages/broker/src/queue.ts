/** First in, first out. `Array.shift` would move every element of a large array. */
export class Queue<Item> {
  private items: (Item | undefined)[] = [];
  private head = 0;

  get length(): number {
    return this.items.length - this.head;
  }

  at(index: number): Item {
    return this.items[this.head + index] as Item;
  }

  push(item: Item): void {
    this.items.push(item);
  }

  shift(): Item {
    const item = this.at(0);
    this.items[this.head++] = undefined;
    if (this.head * 2 >= this.items.length) {
      this.items = this.items.slice(this.head);
      this.head = 0;
    }
    return item;
  }

  *from(index: number): Generator<Item> {
    for (let i = index; i < this.length; i++) yield this.at(i);
  }
}
