/** What a member's data holds that a newer etcd could not start on. It is read only where one is about to. */
export interface Stores {
  /** The entries at the top of the v2 store, such as `/coreos.com`, and its users and roles. */
  v2Keys: string[];
  /** The v2 requests that the next start would replay from the log: only etcd's `own`, or those of `clients` too. */
  v2Requests?: 'own' | 'clients';
  /** Where its database differs from the member list. Absent if the two could not be compared. */
  strayMembers?: StrayMember[];
}

export interface StrayMember {
  id: string;
  /** What the database says: that it is a member at all, that it is none, or that it has the other role. */
  stored: 'member' | 'absent' | 'learner' | 'voter';
}
